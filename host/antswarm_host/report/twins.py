def twin_plates(condition):
    return []
