# shellcheck shell=sh
# Shared by the scripts here, which run from the repository's root and install only into $cache.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/trimtab-dev

say() { printf '%s\n' "$*" >&2; }

die() {
    say "error: $*"
    exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

run() {
    say "$*"
    "$@"
}

# within SECONDS COMMAND...: macOS has no timeout(1), but it has perl.
within() {
    if have timeout; then
        timeout "$@"
    elif have perl; then
        perl -e 'alarm shift; exec @ARGV or exit 127' "$@"
    else
        shift
        "$@"
    fi
}

# lock NAME: waits until no other script installs NAME. The lock ends with `unlock` or the process.
lock() {
    mkdir -p "$cache"
    exec 9>"$cache/$1.lock"
    # macOS has no flock(1) either.
    if have flock; then
        flock 9
    elif have perl; then
        perl -e 'flock STDOUT, 2 or die "cannot lock: $!"' >&9
    fi
}

unlock() { exec 9>&-; }

# from_conda_forge NAME PACKAGE...: makes sure of the environment $cache/NAME.
from_conda_forge() {
    prefix=$cache/$1
    shift
    # The marker outlives an interrupted installation, which is then done again.
    [ -d "$prefix/conda-meta" ] && [ ! -e "$prefix.partial" ] && return
    for conda in micromamba mamba conda; do
        have "$conda" || continue
        say "Installing $* into $prefix"
        mkdir -p "$cache" && : >"$prefix.partial" && rm -rf "$prefix" || return
        if CONDA_PKGS_DIRS=${CONDA_PKGS_DIRS:-$cache/conda-packages} "$conda" create --yes --quiet \
            --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2; then
            rm "$prefix.partial"
            return
        fi
    done
    return 1
}
