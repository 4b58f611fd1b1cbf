use super::*;
use crate::Error;

fn import(text: &str) -> Result<Replay, Error> {
    Replay::import(text, &Workspaces::default())
}

#[test]
fn an_export_loads_again_however_an_editor_saved_it() {
    let (replay, cache) = (shift().replay(), Workspaces::default());
    let text = replay.export();
    for saved in [text.clone(), format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")), text.trim_end().into()] {
        let loaded = Replay::import(&saved, &cache).unwrap();
        assert_eq!((loaded.records(), loaded.export()), (replay.records(), text.clone()));
        assert!(loaded.verify().passed());
    }
}

#[test]
fn a_file_cut_anywhere_says_so() {
    let text = shift().replay().export();
    for end in (20..text.len() - 1).step_by(97).filter(|end| text.is_char_boundary(*end)) {
        assert_eq!(import(&text[..end]).unwrap_err(), Error::Cut { line: text[..end].lines().count() });
    }
}

#[test]
fn an_edited_dropped_or_repeated_line_is_named() {
    let text = shift().replay().export();
    let lines: Vec<&str> = text.lines().collect();
    let named =
        |index: usize, with: &[&str]| match import(&[&lines[..index], with, &lines[index + 1..]].concat().join("\n")) {
            Err(Error::Edited { line, .. }) => line,
            other => panic!("{:?}", other.err()),
        };
    for (index, line) in lines.iter().enumerate().take(lines.len() - 1) {
        assert_eq!(named(index, &[&line.replacen('a', "b", 1)]), index + 1);
        assert_eq!(named(index, &[line, line]), index + 2);
        assert!(index == 0 || named(index, &[]) == index + 1);
    }
    assert_eq!(named(lines.len() - 1, &[lines[lines.len() - 1], "more"]), lines.len() + 1);
}

#[test]
fn other_files_are_told_apart() {
    for text in ["", "\n", "hello", "[1]", r#"{"seq":1}"#] {
        assert_eq!(import(text).unwrap_err(), Error::NotAnExport);
    }
    assert_eq!(import(r#"{"prusik_export":3}"#).unwrap_err(), Error::OtherFormat { found: 3, known: 2 });
}

#[test]
fn a_damaged_recording_is_refused_even_when_its_version_is_cached() {
    let (whole, cache) = (shift().recording, Workspaces::default());
    Replay::new(whole.clone(), &cache).unwrap();
    let error = |damage: fn(&mut Recording)| {
        let mut recording = whole.clone();
        damage(&mut recording);
        Replay::new(recording, &cache).unwrap_err()
    };
    assert_eq!(error(|recording| recording.records.clear()), Error::NoOpening);
    assert!(matches!(error(|recording| drop(recording.records.remove(1))), Error::Damaged { seq: 2, .. }));
    assert!(matches!(error(|recording| recording.records[1].at = Millis::MAX), Error::Damaged { seq: 2, .. }));
    let bare = Recording::of_records_only(whole.records.clone());
    assert!(matches!(Replay::new(bare.clone(), &Workspaces::default()), Err(Error::MissingVersion { .. })));
    assert!(Replay::new(bare, &cache).unwrap().verify().passed());
    assert!(matches!(
        error(|recording| recording.versions.values_mut().for_each(|files| files.clear())),
        Error::BadVersion { .. }
    ));
}

#[test]
fn a_file_past_512_mib_is_refused_unread() {
    // Zeroed pages that are never written take no memory.
    let text = String::from_utf8(vec![0; 512 * 1024 * 1024 + 1]).unwrap();
    assert_eq!(import(&text).unwrap_err(), Error::TooLarge { bytes: text.len() });
}
