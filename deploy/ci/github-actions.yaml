# Comments on a pull request with what its SQL would break, and fails if something does. See docs/impact.md.
# Copy it to .github/workflows/ in the repository that holds your migrations.
name: Impact

on:
  pull_request:
    paths: ["migrations/**.sql"]

permissions:
  contents: read
  pull-requests: write

jobs:
  impact:
    runs-on: ubuntu-latest # it must be able to reach Neo4j
    env:
      LINEAGE_NEO4J_URI: ${{ vars.LINEAGE_NEO4J_URI }}
      LINEAGE_NEO4J_USER: ${{ vars.LINEAGE_NEO4J_USER }}
      BASE: ${{ github.event.pull_request.base.sha }}
      DATABASE: analytics # where names without a database are looked up
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "git+$SOURCE"
        env:
          SOURCE: ${{ vars.IMPACT_SOURCE }} # where your copy of starrocks-lineage is
      - name: Ask what the change breaks
        shell: bash
        env:
          LINEAGE_NEO4J_PASSWORD: ${{ secrets.LINEAGE_NEO4J_PASSWORD }}
        run: |
          git diff -z --name-only --diff-filter=d "$BASE...HEAD" -- 'migrations/*.sql' >changed
          mapfile -d '' files <changed
          if ((${#files[@]})); then
            echo '### No answer: see the log of this job.' >impact.md # or an earlier answer would stay
            starrocks-lineage impact --database "$DATABASE" --format markdown --output impact.md "${files[@]}"
          fi
      - name: Comment
        if: ${{ !cancelled() && hashFiles('impact.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file impact.md --edit-last --create-if-none
