# The ten commonest words in the manual: a map, a shuffle, and a last stage that sees everything.
name: words
stages:
  split:
    input: ../../docs/*.md
    run: tr -cs A-Za-z '\n' | tr A-Z a-z | sed '/^$/d'
    env: {LC_ALL: C}
  count:
    from: split
    shuffle: 4
    run: uniq -c
  top:
    from: count
    partitions: 1
    run: sort -k1,1nr -k2 | head
