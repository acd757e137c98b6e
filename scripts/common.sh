# What scripts/quickstart, scripts/test and scripts/lint share. They run from the project's root.
# shellcheck shell=bash disable=SC2034

build_packages=(
  g++ meson pkg-config ca-certificates
  libzmq3-dev cppzmq-dev libmsgpack-cxx-dev libsodium-dev libspdlog-dev
  libdnnl-dev libhwy-dev librandom123-dev
  libcli11-dev libtomlplusplus-dev nlohmann-json3-dev libcurl4-openssl-dev zlib1g-dev
  liblua5.4-dev libedit-dev libsqlite3-dev libcpp-httplib-dev
  libhdf5-dev libzip-dev libturbojpeg0-dev libpng-dev libprotozero-dev libisal-dev libxxhash-dev libcsv-dev
)
test_packages=(catch2 iproute2 nftables tmux)
lint_packages=(clang-format-19 clang-tidy-19 libomp-19-dev shellcheck lua-check python3-venv git)

say() { printf '%s\n' "$*" >&2; }

# Usage: install_missing "$*" PACKAGE...  With --no-install it only lists them, and exits.
install_missing() {
  local option=$1 package missing=() as_root=()
  shift
  if [[ -n $option && $option != --no-install ]]; then
    say "usage: $0 [--no-install]"
    exit 2
  fi
  if ! command -v dpkg-query >/dev/null; then
    say "This is not Debian or Ubuntu, so you must have installed the equivalents of: $*"
    [[ -z $option ]] || exit 0
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  if [[ -n $option ]]; then
    echo "Missing packages: ${missing[*]:-none}"
    exit 0
  fi
  ((${#missing[@]} > 0)) || return 0
  say "Installing: ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Usage: configure FOLDER OPTION...
configure() {
  local again=()
  [[ ! -f $1/build.ninja ]] || again=(--reconfigure)
  local output
  output=$(meson setup "${again[@]}" "$@" 2>&1) || { say "$output"; return 1; }
}
