"""The ten commonest words of some text: python wordcount.py FILE..."""

import sys
from operator import add

from stagecue import SparkContext

with SparkContext() as sc:
    words = sc.textFile(",".join(sys.argv[1:])).flatMap(str.split)
    counts = words.map(lambda word: (word, 1)).reduceByKey(add)
    for word, count in counts.takeOrdered(10, key=lambda pair: (-pair[1], pair[0])):
        print(f"{count}\t{word}")
