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
  secrets:
    description: Values to hide, one to a line. Those of secret-named environment variables are hidden anyway.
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
        # setup-python's builds look for libpython in /opt/hostedtoolcache, where containers and self-hosted runners
        # do not keep it. `update-environment` would mend that, but would also replace the job's own `python`.
        if ! "$PYTHON" -c "" 2>/dev/null; then
          export LD_LIBRARY_PATH="$(dirname "$PYTHON")/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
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
        GATE_HIDDEN: ${{ inputs.secrets }}
      run: |
        if ! "$GATE_PYTHON" -c "" 2>/dev/null; then
          export LD_LIBRARY_PATH="$(dirname "$(readlink -f "$GATE_PYTHON")")/../lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        fi
        scratch=$(mktemp -d "$RUNNER_TEMP/corteza.XXXXXX")
        trap 'rm -f "$scratch/hidden"' EXIT
        printf '%s\n' "$GATE_HIDDEN" > "$scratch/hidden"
        unset GATE_HIDDEN
        status=0
        "$GATE_PYTHON" -P - "$scratch" <<'PYTHON' || status=$?
        import argparse, os, pathlib, shlex, sys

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
        scratch = pathlib.Path(sys.argv[1])
        parser = argparse.ArgumentParser("args", add_help=False, allow_abbrev=False)
        parser.add_argument("--report-dir", default=scratch / "report")
        reports = os.path.abspath(parser.parse_known_args(args)[0].report_dir)
        if not reports.isprintable():
            refuse("--report-dir holds a control character")
        (scratch / "reports").write_text(reports)
        suite = [sys.executable, "-P", "-m", "corteza_conformance", command, "--secrets-file", scratch / "hidden"]
        os.execv(sys.executable, [*suite, *args, "--report-dir", reports, "--", *target])
        PYTHON
        reports=$(cat "$scratch/reports" 2>/dev/null || true)
        printf 'exit-status=%s\nreport-dir=%s\n' "$status" "$reports" >> "$GITHUB_OUTPUT"
        # A folder of the user's may hold an earlier report.
        if [ -f "$reports/summary.md" ] && ! [ "$reports/summary.md" -ot "$scratch/reports" ]; then
          cat "$reports/summary.md" >> "$GITHUB_STEP_SUMMARY"
          echo "written=true" >> "$GITHUB_OUTPUT"
        else
          echo "## Corteza conformance: could not start. The log says why." >> "$GITHUB_STEP_SUMMARY"
        fi
        exit "$status"

    - id: upload
      name: Upload the reports
      if: ${{ !cancelled() && steps.gate.outputs.written == 'true' && inputs.artifact-name != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact-name }}
        # By name, so that nothing else in that folder goes with them.
        path: |
          ${{ steps.gate.outputs.report-dir }}/report.txt
          ${{ steps.gate.outputs.report-dir }}/report.json
          ${{ steps.gate.outputs.report-dir }}/report.html
          ${{ steps.gate.outputs.report-dir }}/report.sarif
          ${{ steps.gate.outputs.report-dir }}/junit.xml
          ${{ steps.gate.outputs.report-dir }}/summary.md
          ${{ steps.gate.outputs.report-dir }}/badge.svg
          ${{ inputs.upload-evidence == 'true' && format('{0}/evidence', steps.gate.outputs.report-dir) || '' }}
        if-no-files-found: ignore
