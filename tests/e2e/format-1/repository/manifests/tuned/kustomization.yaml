configMapGenerator: [{name: tuned, literals: ["colour=${colour}", "shape=${shape:=square}"]}]
