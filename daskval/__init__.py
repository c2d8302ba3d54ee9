"""Which clustering algorithm, and how many clusters?"""
