name: Newest Hermes

# GitHub switches a schedule off after 60 days with no commit. Turn it on again under Actions.
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  doctor:
    strategy:
      fail-fast: false
      matrix:
        include:
          - machine: healthy
            code: 0
            expected: any(.links[]; .id == "launch" and .status == "pass")
          # The runner has Chrome, but Hermes uses only the browser that it installs or is given.
          - machine: no-browser
            flags: --skip-browser
            code: 1
            expected: .first_broken == "browser" or .first_broken == "helper"
    name: ${{ matrix.machine }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup update stable
      - run: cargo build --locked
      - name: Install Hermes's newest release by its own script
        run: |
          curl -fsSL --retry 3 -o "$RUNNER_TEMP/install.sh" https://hermes-agent.nousresearch.com/install.sh
          bash "$RUNNER_TEMP/install.sh" --non-interactive ${{ matrix.flags }}
          echo "$HOME/.local/bin" >> "$GITHUB_PATH"
      # Otherwise Hermes would download the missing browser at its first call.
      - if: matrix.machine == 'no-browser'
        run: hermes config set security.allow_lazy_installs false
      - name: Run the doctor
        env:
          CODE: ${{ matrix.code }}
          EXPECTED: ${{ matrix.expected }}
        run: |
          mkdir reports
          code=0
          target/debug/hermes-browser doctor --json --timeout 180 --report reports/report.md \
            > reports/report.json || code=$?
          cat reports/report.md >> "$GITHUB_STEP_SUMMARY" || true
          if [ "$code" != "$CODE" ] || ! jq -e "$EXPECTED" reports/report.json; then
            echo "::error title=Wrong verdict::Wanted exit code $CODE and $EXPECTED. The exit code was $code."
            exit 1
          fi
      # This fails even when the verdict is right, so that the new release is read before users ask about it.
      - name: Check that the doctor knows this release
        if: ${{ !cancelled() && hashFiles('reports/report.json') != '' }}
        run: |
          if jq -e 'any(.links[].findings[]; .code == "backend.newer-hermes")' reports/report.json; then
            version=$(jq -r .hermes.version reports/report.json)
            echo "::error title=A new Hermes::Hermes $version has names that the doctor does not know."
            exit 1
          fi
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.machine }}
          path: reports
