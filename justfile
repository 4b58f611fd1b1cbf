export PATH := justfile_directory() + "/.tools/bin:" + env("PATH") + ":/usr/sbin"

# List the recipes
default:
    @just --list

# Serve the bundled example
demo:
    cargo run -- demo

# Install what the tests need, and run them
test:
    scripts/test

# Everything that CI runs
ci:
    .ci/run

# Run the browser tests behind nginx with TLS, and the widget in Firefox
browsers:
    scripts/browsers

# Run outside data through the engine; PRUSIK_CONFORMANCE_DATA names its folder
conformance:
    scripts/install-tools
    cargo test --workspace --test conformance -- --nocapture

# Measure the search of knowledge on that data, with the embeddings server at this URL
retrieval url:
    RETRIEVAL_EMBED_URL={{ url }} cargo test --workspace --test conformance retrieval -- --include-ignored --nocapture

# Write schemas/ from the Rust types
schemas:
    PRUSIK_WRITE_SCHEMAS=1 cargo test --workspace --test system project::schemas

# Write the manual's commands, settings, keys and limits from the code
reference: schemas
    cargo build -p prusik
    npm run reference

# Run the core under faults, from this many seeds
simulate seeds="10000":
    PRUSIK_SIMULATION_SEEDS={{ seeds }} cargo test --release -p prusik-conversation --test core simulation

# Import other people's OpenAPI files, and have Prism judge a call of every tool
imports:
    scripts/install-tools
    cargo test --workspace --test system backends::corpus -- --include-ignored --nocapture

# Kill, freeze and cut off real processes, and report what was lost
chaos:
    scripts/install-tools
    cargo build --release -p prusik
    PRUSIK_BIN="$PWD/target/release/prusik" cargo test --workspace --test chaos -- --nocapture

# Show that disk use levels off over ten retention periods
retention:
    scripts/install-tools
    cargo build --release -p prusik
    PRUSIK_BIN="$PWD/target/release/prusik" cargo test --workspace --test retention -- --nocapture

# Measure the release binary; PRUSIK_PEERS names a folder of peers to run beside it
bench *rows:
    scripts/install-tools
    cargo build --release -p prusik
    cargo bench -p prusik-bench -- {{ rows }}

# Pack the release binary into target/dist
dist:
    scripts/dist
