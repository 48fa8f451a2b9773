"""Names that programs pass to SparkContext. Records are always pickled, whichever is chosen."""


class CPickleSerializer:
    pass


CloudPickleSerializer = MarshalSerializer = PickleSerializer = CPickleSerializer
