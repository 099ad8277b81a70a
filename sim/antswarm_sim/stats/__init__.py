"""Statistics: how far to trust estimates. Each constant is derived, measured, or called a judgement."""
