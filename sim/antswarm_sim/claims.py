"""What the radio's modules are told, and the places that they claim in a record for their logged values."""

import antswarm_record as place

POOL_COLUMNS = ("recent_rounds", "recent_encounters", "changes")
FEW_ROBOTS = 150  # a robot has the time to pool one beacon a round from each of so many
SPARSE_STRIDE = 5  # and otherwise pools a fifth of those


def module_claims(pooling: bool, census: bool) -> list[str]:
    return [*POOL_COLUMNS * pooling, *["swarm_size"] * census]


def module_places(pooling: bool, census: bool, robots: int, beacons: int) -> dict[int, int]:
    """`beacons` is how many each robot sends in a round."""
    claims = module_claims(pooling, census)
    return {
        place.STRIDE: (beacons * (1 if robots <= FEW_ROBOTS else SPARSE_STRIDE)) * bool(claims),
        place.POOL_AT: place.CLAIMED * pooling,
        place.CENSUS_AT: (place.CLAIMED + len(claims) - 1) * census,
        place.MEMORY_AT: place.CLAIMED + len(claims),
    }
