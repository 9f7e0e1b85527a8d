name: Corteza conformance
description: Judge a writer of Corteza's audit records, with real faults, and put the verdict in the job summary.
branding:
  icon: check-circle
  color: green

inputs:
  command:
    description: One of run, sweep and check.
    default: run
  target:
    description: >-
      The adapter's command for run, the program's for sweep, or the paths for check.
      It is split into words as a shell would split it, and nothing in it is expanded.
    required: true
  args:
    description: More options for the command, such as `--baseline known.json --require tools`.
    default: ""
  working-directory:
    description: Where the command runs.
    default: .
  python-version:
    description: The Python that runs the suite. The job's own `python` stays as it is.
    default: "3.13"
  artifact-name:
    description: The name of the uploaded reports, unique within the workflow run. Empty uploads nothing.
    default: corteza-conformance
  upload-evidence:
    description: Whether the artifact also holds the evidence, which has whole conversations in it.
    default: "false"

outputs:
  exit-status:
    description: 0 conforms, 1 violations, 2 could not judge.
    value: ${{ steps.gate.outputs.exit-status }}
  report-dir:
    description: The folder with every format, such as report.sarif and junit.xml.
    value: ${{ steps.gate.outputs.report-dir }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - id: install
      name: Install the suite
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        venv=$(mktemp -d "$RUNNER_TEMP/corteza-venv.XXXXXX")
        "$PYTHON" -m venv "$venv"
        "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "python=$venv/bin/python" >> "$GITHUB_OUTPUT"

    - id: gate
      name: Run the gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs reach the script only as variables, so that none can become code.
      env:
        GATE_PYTHON: ${{ steps.install.outputs.python }}
        GATE_COMMAND: ${{ inputs.command }}
        GATE_TARGET: ${{ inputs.target }}
        GATE_ARGS: ${{ inputs.args }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/corteza-report.XXXXXX")
        status=0
        "$GATE_PYTHON" -P - "$reports" <<'PYTHON' || status=$?
        import os, shlex, sys

        def refuse(message):
            print(f"Error: {message}", file=sys.stderr)
            sys.exit(2)

        command = os.environ["GATE_COMMAND"]
        try:
            target, args = (shlex.split(os.environ[name].replace("\\\n", "")) for name in ("GATE_TARGET", "GATE_ARGS"))
        except ValueError as error:
            refuse(f"cannot split `target` and `args` into words: {error}")
        if command not in ("run", "sweep", "check"):
            refuse("`command` must be run, sweep or check")
        if not target:
            refuse("`target` is empty")  # run would judge the reference writer, and pass
        suite = [sys.executable, "-P", "-m", "corteza_conformance", command]
        os.execv(sys.executable, [*suite, *args, "--report-dir", sys.argv[1], "--", *target])
        PYTHON
        printf 'exit-status=%s\nreport-dir=%s\n' "$status" "$reports" >> "$GITHUB_OUTPUT"
        if [ -f "$reports/summary.md" ]; then
          cat "$reports/summary.md" >> "$GITHUB_STEP_SUMMARY"
        else
          echo "## Corteza conformance: could not start. The log says why." >> "$GITHUB_STEP_SUMMARY"
        fi
        exit "$status"

    - name: Upload the reports
      if: ${{ !cancelled() && steps.gate.outputs.report-dir != '' && inputs.artifact-name != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.gate.outputs.report-dir }}${{ inputs.upload-evidence != 'true' && '/*.*' || '' }}
        if-no-files-found: ignore
