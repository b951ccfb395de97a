# What the recipes share. It is read by each one's `run`, and copies its models to $models.
set -euo pipefail

recipe=$(dirname "$0")
build=$(realpath --canonicalize-missing --relative-base=. "${BUILD:-$recipe/../../build}")
nnservd=${NNSERVD:-$build/nnservd}
models=$build/examples/$(basename "$(realpath "$recipe")")

fail() {
    echo "$*" >&2
    exit 1
}

[ -x "$nnservd" ] || fail "There is no $nnservd: run 'make deps all' first."
mkdir -p "$models"
cp -r "$recipe"/models/. "$models"

# Usage: fetch REPOSITORY FILE SHA256 TARGET. It keeps what an earlier run has fetched.
fetch() {
    local url=${HF_ENDPOINT:-https://huggingface.co}/$1/resolve/main/$2
    [ ! -e "$4" ] || return 0
    echo "Fetching $url" >&2
    curl --fail --location --progress-bar --retry 3 --create-dirs --output "$4.part" "$url"
    echo "$3  $4.part" | sha256sum --check --status ||
        fail "$url is not the file that this recipe was written for."
    mv "$4.part" "$4"
}

# Usage: ask ROUTE FILE. Serves $models on a free port for this one request, and prints the answer.
ask() (
    [ -r "$2" ] || fail "Cannot read $2."
    exec 3< <(exec "$nnservd" serve --models "$models" --listen 127.0.0.1:0 --log-format text 2>&1)
    trap "kill $! 2>/dev/null && cat <&3 >/dev/null" EXIT
    local line log=
    while read -r line <&3 && [[ $line != *"listening on "* ]]; do
        log+=$line$'\n'
    done
    [[ $line =~ http://[0-9.:]+ ]] || fail "$log"
    answer=$(curl --silent --show-error --fail-with-body --noproxy '*' --data-binary "@$2" \
        "${BASH_REMATCH[0]}/v2/models/$1") || fail "$log$answer"
    echo "$answer"
    printf '%s\n' "To do this yourself:" "  $nnservd serve --models $models" \
        "  curl --data-binary @$2 'localhost:8000/v2/models/$1'" "" >&2
)

# Prints the numbers in the `data` of an answer with one output, one to a line.
numbers() {
    sed -n 's/.*"data": *\[\([^]]*\)\].*/\1/p' | tr -d ' ' | tr , '\n'
}
