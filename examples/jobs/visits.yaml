# Fetches logs from a server that is not always there, and then counts the visits to each page.
name: visits
stages:
  fetch:
    foreach: [mon, tue, wed, thu, fri]
    timeout: 10m
    retries: 2
    run: |
      if [ "$ITEM" = wed ] && [ "$STAGECUE_ATTEMPT" = 0 ]; then
        echo "connection reset by peer" >&2
        exit 1
      fi
      mkdir -p out/logs
      seq 1000 | awk '{ print "GET /page/" $1 * $1 % 7 }' > "out/logs/$ITEM.log"
  urls:
    after: fetch
    input: out/logs/*.log
    run: cut -d' ' -f2
  counts:
    from: urls
    shuffle: 2
    run: uniq -c
