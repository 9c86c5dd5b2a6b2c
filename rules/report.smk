include: "inputs/report.smk"


rule report:
    input:
        report_inputs,
        data_notes=data_notes,
    output:
        page=report(FILES.report, caption="captions/report.rst", category="{study}", labels={"file": "report"}),
        figures=directory(FILES.figures),
    params:
        study=setting(),
        seed=CONFIG.seed,
        code=fingerprint("report", "report/templates/*"),
    log:
        FILES.log("report"),
    resources:
        mem_mb=memory(1000, 1, 3000),
        runtime=minutes(30),
    conda:
        ENVIRONMENT
    script:
        "../scripts/report.py"


rule workbook:
    input:
        workbook_inputs,
    output:
        report(FILES.workbook, caption="captions/workbook.rst", category="{study}", labels={"file": "workbook"}),
    params:
        study=setting(),
        code=fingerprint("workbook"),
    log:
        FILES.log("workbook"),
    resources:
        mem_mb=memory(500, 2),
        runtime=minutes(15),
    conda:
        ENVIRONMENT
    script:
        "../scripts/workbook.py"
