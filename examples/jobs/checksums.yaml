# A task for each file, read by two stages. Touch a file and run it with --resume --overwrite: only
# that file is summed again.
name: checksums
stages:
  sum:
    foreach: {glob: ../*.c}
    run: printf '%s\t%s\n' "$(cksum < "$ITEM" | tr ' ' '\t')" "$ITEM"
  manifest:
    from: sum
    partitions: 1
    run: sort -k3
    output: out/manifest
  total:
    from: sum
    partitions: 1
    run: |
      awk '{ bytes += $2 } END { print NR " files, " bytes " bytes" }'
