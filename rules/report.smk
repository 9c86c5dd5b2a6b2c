rule report:
    input:
        report_inputs,
    output:
        page=FILES.report,
        figures=directory(FILES.figures),
    params:
        study=setting(),
        seed=CONFIG.seed,
        code=fingerprint("report", "report/page.html", "report/page.css"),
    log:
        FILES.log("report"),
    resources:
        mem_mb=memory(1500, 5),
        runtime=30,
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"
