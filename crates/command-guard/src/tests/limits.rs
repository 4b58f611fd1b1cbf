use super::*;
use crate::COMMAND_BYTES_MAX;

/// Half of what a thread has by default, in an unoptimised build.
const STACK_BYTES: usize = 1024 * 1024;

fn judged(command: String) -> (&'static str, String) {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(move || parts(classify(&command, Asking::Off))).unwrap().join().unwrap()
}

#[test]
fn a_command_past_the_length_limit_or_with_a_control_character_is_refused() {
    let longest = format!("echo {}", "a".repeat(COMMAND_BYTES_MAX - 5));
    assert_eq!(judged(longest.clone()).0, "run");
    assert!(judged(longest + "a").1.contains("longer than 16384 bytes"));
    assert!(judged("ls \0".into()).1.contains("control character"));
}

#[test]
fn nesting_of_every_kind_is_refused_before_it_fills_the_stack() {
    for (open, close) in [
        ("( ", " )"),
        ("(", ")"),
        ("{ ", "; }"),
        ("echo $(", ")"),
        ("echo \"$(", ")\""),
        ("${a:-", "}"),
        ("${a[", "]}"),
        ("$((", "))"),
        ("cat <(", ")"),
        ("if :; then ", "; fi"),
        ("while :; do ", "; done"),
        ("for a do ", "; done"),
        ("case a in a) ", "\nesac"),
        ("f() { ", "; }"),
        ("function f { ", "; }"),
        ("eval ", ""),
        ("nice ", ""),
        ("command ", ""),
        ("{ echo }; ", "; }"),
        ("{ :; } () { ", "; }"),
        ("case a in esac) ", "\nesac"),
        ("find -exec ", ""),
        ("if { :; } then ", "; fi"),
        ("for a do { ", "; } done"),
    ] {
        for depth in [30, 40, COMMAND_BYTES_MAX / (open.len() + close.len()) - 1] {
            for close in [close, ""] {
                let (kind, reason) = judged(format!("{}ls{}", open.repeat(depth), close.repeat(depth)));
                assert!(kind == "refused" || open == "(", "{open} {depth} times: {kind} {reason}");
            }
        }
    }
    assert!(judged(format!("[[ {}a ]]", "! ".repeat(5000))).1.contains("too deeply nested"));
    assert!(judged(format!("[[ {}a ]]", "a&&".repeat(5000))).1.contains("too deeply nested"));
    let deepest = format!("{}[[ {}{}a{} ]]", "eval ".repeat(10), "! ".repeat(48), "'$('".repeat(40), "')'".repeat(40));
    assert_eq!(judged(deepest).0, "refused");
}

#[test]
fn a_short_command_that_expands_without_end_is_refused() {
    for command in [
        format!("echo {}", "{a,b}".repeat(100)),
        format!("a=aa; {}", "a=$a$a; ".repeat(100)),
        format!("a=aa; {}", "a=${a//a/$a}; ".repeat(20)),
        format!("{}ls{}", "for a in {a..z}; do ".repeat(10), "; done".repeat(10)),
        "a='trap \"$a\" EXIT'; eval \"$a\"".into(),
        "a='eval $a; eval $a'; eval \"$a\"".into(),
        format!("echo a >f; {}", "cat f f f >g; cat g g g >f; ".repeat(50)),
    ] {
        assert_eq!(judged(command.clone()).0, "refused", "{command}");
    }
}

#[test]
fn a_long_plain_script_is_judged_to_its_end() {
    let script = "test -e a.txt && cp a.txt b.txt\n".repeat(500);
    assert_eq!(judged(script.clone()).0, "run");
    assert_eq!(judged(script + "rm -rf /").0, "blocked");
}

#[test]
fn sixteen_levels_and_forty_expansions_are_the_most() {
    let nested: fn(usize) -> String = |depth| format!("{}ls{}", "{ ".repeat(depth), "; }".repeat(depth));
    let expanding: fn(usize) -> String = |count| format!("echo {}", "$(echo 'a') ".repeat(count));
    for (limit, command) in [(16, nested), (40, expanding)] {
        assert_eq!(judged(command(limit)).0, "run");
        assert!(judged(command(limit + 1)).1.contains("too deeply nested"));
    }
}
