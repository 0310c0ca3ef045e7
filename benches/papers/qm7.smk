STEP = f"{config['python']} {workflow.basedir}/steps.py {{output}} "
MODELS = ["network-20", "network-30", "forest-10", "m5-1", "m5-10", "mars-5"]

rule all:
    input: "out/noise", expand("out/map-{method}", method=["sammon", "tsne"]), expand("out/fit/{data}-{model}", data=["scaled", "selected"], model=MODELS)

rule scaled:
    output: "out/scaled"
    shell: STEP + "coulomb {config[data]}"

rule noise:
    input: "out/scaled"
    output: "out/noise"
    shell: STEP + "m_test {input}"

rule selected:
    input: "out/scaled"
    output: "out/selected"
    threads: workflow.cores
    shell: STEP + "search {input}"

rule leaders:
    input: "out/scaled"
    output: "out/leaders"
    shell: STEP + "leaders {input}"

rule map:
    input: "out/leaders"
    output: "out/map-{method}"
    shell: STEP + "embed {input} {wildcards.method}"

rule model:
    input: "out/{data}"
    output: "out/fit/{data}-{model}-{setting}"
    shell: STEP + "validate {input} {wildcards.model} {wildcards.setting}"
