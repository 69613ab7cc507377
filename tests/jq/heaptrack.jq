# Reads heaptrack's raw output (jq -nR), and gives the exact allocations of each call instruction.

def hex: reduce explode[] as $digit (0; . * 16 + $digit - if $digit > 57 then 87 else 48 end);

# The lines are "m LENGTH PATH BASE ...", "t ADDRESS PARENT", and "COUNT + SIZE TRACE" from uniq -c.
[inputs | [splits(" +") | select(. != "")]] as $lines
| [$lines[] | select(.[0] == "m" and length > 3) | .[3] | hex] as $bases
| [$lines[] | select(.[0] == "t") | .[1] | hex] as $addresses
| [$lines[] | select(.[1] == "+") | $addresses[(.[3] | hex) - 1] as $address
   | {offset: ($address - ($bases | map(select(. <= $address)) | max)),
      bytes: ((.[0] | tonumber) * (.[2] | hex))}]
| group_by(.offset) | map({offset: .[0].offset, bytes: (map(.bytes) | add)})
| sort_by(-.bytes)[]
