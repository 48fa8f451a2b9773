"""The methods of RDD, by theme. Each class builds on the one before."""
