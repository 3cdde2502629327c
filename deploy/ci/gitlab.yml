# Copy to .gitlab-ci.yml in the fleet's repository. docs/ci.md lists the variables.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"

default:
  image: buildpack-deps:curl
  interruptible: true
  timeout: 10m
  before_script:
    - curl --fail --silent --show-error --location --output /tmp/phasegate.tar.gz "$PHASEGATE_ARCHIVE_URL"
    - echo "$PHASEGATE_ARCHIVE_SHA256  /tmp/phasegate.tar.gz" | sha256sum --check
    - tar --extract --file /tmp/phasegate.tar.gz --strip-components 1 --directory /usr/local

# It needs no cluster and no secret.
validate:
  script:
    - phasegate validate

# Leave this out if the daemon has a token for the forge: it then comments by itself.
# Its runner must reach the clusters' API servers.
comment:
  rules:
    # A fork's pipeline runs in the fork, which has none of this project's variables.
    - if: $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  variables:
    GIT_STRATEGY: none # It fetches both sides by itself.
  script:
    - export PHASEGATE_GIT_TOKEN="$PHASEGATE_FORGE_TOKEN"
    - phasegate comment --pr "$CI_MERGE_REQUEST_IID" --forge gitlab --forge-url "$CI_SERVER_URL" --repo "$CI_PROJECT_URL.git"
