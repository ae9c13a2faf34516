# Comments on a merge request with what its SQL would break, and fails if something does. See docs/impact.md.
# Include it from .gitlab-ci.yml. Set these CI/CD variables: LINEAGE_NEO4J_URI, LINEAGE_NEO4J_USER,
# LINEAGE_NEO4J_PASSWORD, SOURCE (the git URL of your copy of starrocks-lineage) and, for the comment,
# COMMENT_TOKEN (a project access token with the api scope).
impact:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      changes: ["migrations/**/*.sql"]
  variables:
    GIT_DEPTH: "0"
    DATABASE: analytics # where names without a database are looked up
  before_script:
    - pip install "git+$SOURCE"
  script:
    - |
      git diff -z --name-only --diff-filter=d "$CI_MERGE_REQUEST_DIFF_BASE_SHA...HEAD" -- 'migrations/*.sql' >changed
      mapfile -d '' files <changed
      if ((${#files[@]})); then
        starrocks-lineage impact --database "$DATABASE" --format markdown --output impact.md "${files[@]}"
      fi
  after_script:
    - |
      if [[ -f impact.md && -n ${COMMENT_TOKEN:-} ]]; then
        curl --fail --silent --show-error --output /dev/null --header "PRIVATE-TOKEN: $COMMENT_TOKEN" \
          --data-urlencode body@impact.md \
          "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
  artifacts:
    when: always
    paths: [impact.md]
