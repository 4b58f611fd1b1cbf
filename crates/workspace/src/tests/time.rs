use super::*;

fn ms(time: &str) -> i64 {
    time.parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

fn london(hours: &str) -> Result<Workspace, Vec<Diagnostic>> {
    manifest(&format!("business: {{timezone: Europe/London, hours: {{{hours}}}}}"))
}

#[track_caller]
fn assert_openings(hours: &str, cases: &[(&str, Option<&str>)]) {
    let workspace = london(hours).unwrap();
    for (now, opening) in cases {
        assert_eq!(workspace.next_opening(ms(now)), opening.map(ms), "at {now}");
    }
}

#[test]
fn the_next_opening_skips_breaks_and_closed_days() {
    let cases = [
        ("2026-01-05T08:59Z", Some("2026-01-05T09:00Z")),
        ("2026-01-05T09:00Z", None),
        ("2026-01-05T13:00Z", Some("2026-01-05T15:00Z")),
        ("2026-01-09T18:00Z", Some("2026-01-12T09:00Z")),
    ];
    assert_openings("mon-fri: '15:00-18:00, 9:00-13:00', sat: closed", &cases);
    assert_openings("Monday-Friday: [09:00-13:00, 15:00-18:00]", &cases);
    assert_openings("sat-fri: 00:00-24:00", &[("2026-10-25T23:30Z", None)]);
    assert_eq!(manifest("").unwrap().next_opening(0), None);
}

#[test]
fn a_span_past_midnight_belongs_to_the_day_it_starts() {
    let cases = [("2026-01-05T01:59Z", None), ("2026-01-05T02:00Z", Some("2026-01-11T22:00Z"))];
    assert_openings("sun: 22:00-02:00", &cases);
    let hours = london("sun: 22:00-02:00").unwrap().business.hours.unwrap();
    assert!(hours.to_string().ends_with("sat closed; sun 22:00-02:00"));
}

/// London skips 01:00-02:00 on 29 March 2026, and repeats it on 25 October.
#[test]
fn openings_follow_the_wall_clock_across_its_changes() {
    assert_openings("mon: 09:00-18:00", &[("2026-03-27T12:00Z", Some("2026-03-30T08:00Z"))]);
    assert_openings("mon: 09:00-18:00", &[("2026-10-23T12:00Z", Some("2026-10-26T09:00Z"))]);
    assert_openings("sun: 01:30-05:00", &[("2026-03-29T00:00Z", Some("2026-03-29T01:00Z"))]);
    assert_openings("sun: 01:10-01:50", &[("2026-03-22T12:00Z", Some("2026-04-05T00:10Z"))]);
    let night = [("2026-10-25T02:30Z", None), ("2026-10-25T03:00Z", Some("2026-10-31T22:00Z"))];
    assert_openings("sat: 22:00-03:00", &night);
}

#[test]
fn unclear_hours_are_errors() {
    for span in ["9-5", "09:00-25:00", "09:60-10:00", "09:00-09:00", "open"] {
        assert_errors(london(&format!("mon: {span}")), &[(4, "not a span")]);
    }
    assert_errors(london("weekdays: 09:00-10:00"), &[(4, "not a day")]);
    assert_errors(london("mon-fri: 09:00-10:00, fri: closed"), &[(4, "share a day")]);
    assert_errors(london("mon: closed"), &[(4, "never opens")]);
    assert_errors(london("mon: "), &[(4, "cannot be empty")]);
}

#[test]
fn times_are_written_in_the_zone_and_language() {
    let written = |language: &str, time| {
        manifest(&format!("business: {{timezone: America/Lima, language: {language}}}")).unwrap().format_time(time)
    };
    let time = ms("2026-03-05T02:05Z");
    assert_eq!(written("en", time), "Wednesday 4 March 2026, 21:05");
    assert_eq!(written("es", time), "miércoles, 4 de marzo de 2026, 21:05");
    assert_eq!(written("pt", time), "quarta-feira, 4 de março de 2026, 21:05");
    assert!(written("es", i64::MAX).contains("9999"));
}
