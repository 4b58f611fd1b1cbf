//! What each program would destroy.

use crate::judge::{Concern, Judge};
use crate::options::{Options, is_one_of};
use crate::places::{Harm, is_everything, is_in_own_folders};
use crate::state::State;
use crate::value::{ANY, CLASS, EACH, STAR, UNKNOWN, base_name, could_be, is_exact, shown, unknown};
use crate::{OUTPUT, WORK};

const DELETING: &str = "rm unlink rmdir shred truncate mv cp dd find rsync tee";
const FORMATTING: &str = "mkfs mke2fs mkswap wipefs blkdiscard";
/// They act on processes, the machine or the network.
const RISKY: &str = "kill pkill killall shutdown reboot halt poweroff mount umount systemctl crontab at fdisk parted \
    curl wget nc ncat socat ssh scp sftp apt apt-get dpkg pip pip3 prusik";

pub(crate) fn deletes(program: &str) -> bool {
    is_one_of(program, DELETING)
}

impl Judge {
    /// Follows a program in a process of its own, and returns what it prints.
    pub(crate) fn program(&mut self, words: &[String], state: State) -> String {
        let Some((path, arguments)) = words.split_first() else { return String::new() };
        self.spend(state.weight() + words.iter().map(|word| word.len() + 8).sum::<usize>());
        let name = base_name(path);
        let follow = |judge: &mut Self| {
            if !is_exact(name) {
                judge.unnamed(name, arguments, &state);
                return None;
            }
            let installed = !path.contains('/') || ["/usr/", "/bin/", "/sbin/"].iter().any(|bin| path.starts_with(bin));
            if !installed {
                judge.script_file(words, &state);
            }
            judge.destroyer(name, arguments, &state);
            let printed = judge.wrapper(name, arguments, &state).or_else(|| judge.interpreter(name, arguments, &state));
            printed.or_else(|| judge.printer(name, arguments, &state)).filter(|_| installed)
        };
        self.nested(follow).flatten().unwrap_or_else(unknown)
    }

    /// The program's name is a pattern, or not known at all.
    fn unnamed(&mut self, name: &str, arguments: &[String], state: &State) {
        self.raise(
            Concern::Risky,
            format!("Runs a program that only running the command would name ({}).", shown(name)),
        );
        if name.contains([STAR, ANY, CLASS]) {
            for program in DELETING.split(' ').filter(|program| could_be(name, program)) {
                self.destroyer(program, arguments, state);
            }
        } else if Options::anywhere(arguments, "").has("r R recursive") {
            self.raise(Concern::BlindDelete, format!("May recursively delete {}.", shown(&arguments.join(" "))));
        }
    }

    fn destroyer(&mut self, name: &str, arguments: &[String], state: &State) {
        let valued = match name {
            "truncate" => "s size r reference",
            "shred" => "n iterations s size random-source",
            "mv" | "cp" | "ln" | "install" => "t target-directory S suffix",
            "rsync" => "e rsh f filter exclude include exclude-from files-from",
            "tar" => "f file C directory T files-from",
            "git" => "C c e",
            _ => "",
        };
        let options = Options::anywhere(arguments, valued);
        let operands = options.operands.as_slice();
        let (harm, paths) = match name {
            "rm" => return self.remove(&options, state),
            "mv" | "cp" | "ln" | "install" => return self.transfer(name, &options, state),
            "git" => return self.git(&options, state),
            "tar" => return self.tar(arguments, &options, state),
            "rsync" => return self.rsync(&options, state),
            "dd" => {
                return self.all(
                    Harm::Overwrite,
                    &Vec::from_iter(operands.iter().filter_map(|o| o.strip_prefix("of="))),
                    state,
                );
            }
            "unlink" | "shred" => (Harm::Delete, operands),
            // It takes only empty folders, so `rmdir *` is harmless.
            "rmdir" => {
                return self.all(
                    Harm::Delete,
                    &Vec::from_iter(operands.iter().copied().filter(|o| is_exact(o))),
                    state,
                );
            }
            "rimraf" | "srm" | "wipe" | "trash" | "trash-put" => (Harm::Wipe, operands),
            "truncate" => (Harm::Overwrite, operands),
            "tee" => (if options.has("a append") { Harm::Change } else { Harm::Overwrite }, operands),
            "zip" if options.has("m move") => (Harm::Wipe, operands.get(1..).unwrap_or_default()),
            "sed" if options.has("i in-place") => (Harm::Change, operands.get(1..).unwrap_or_default()),
            "chmod" | "chown" | "chgrp" | "chattr" => {
                if options.has("R recursive") {
                    self.raise(
                        Concern::Risky,
                        format!("Changes permissions throughout {}.", shown(operands.last().unwrap_or(&"."))),
                    );
                }
                (Harm::Change, operands)
            }
            _ if is_one_of(name.split('.').next().unwrap_or(name), FORMATTING) => (Harm::Overwrite, operands),
            _ if is_one_of(name, RISKY) => {
                return self
                    .raise(Concern::Risky, format!("Runs {name}, which reaches beyond the files in the work folder."));
            }
            _ => return,
        };
        self.all(harm, paths, state);
    }

    fn all(&mut self, harm: Harm, paths: &[&str], state: &State) {
        paths.iter().for_each(|path| self.harm(harm, path, state));
    }

    fn remove(&mut self, options: &Options, state: &State) {
        // Beside another operand, an unknown one may be `-r`.
        let hidden = options.operands.len() > 1 && options.operands.iter().any(|path| path.starts_with(UNKNOWN));
        let harm = if hidden || options.has("r R recursive \0") { Harm::Wipe } else { Harm::Delete };
        for path in &options.operands {
            // `*/` spares the files.
            let folders = path.ends_with('/') && path.trim_end_matches('/').ends_with([STAR, EACH]);
            let own = folders && is_in_own_folders(&self.resolve(path, state, false));
            self.harm(if own { Harm::Thin } else { harm }, path, state);
        }
    }

    fn transfer(&mut self, name: &str, options: &Options, state: &State) {
        let (target, sources) = match (options.value("t target-directory"), options.operands.split_last()) {
            (Some(folder), _) => (folder, &options.operands[..]),
            (None, Some((_, []))) if name == "ln" => (".", &options.operands[..]),
            (None, Some((last, sources))) => (*last, sources),
            (None, None) => return,
        };
        let destination = self.resolve(target, state, false);
        let is_folder = sources.len() > 1
            || options.has("t target-directory")
            || target.ends_with('/')
            || ["/tmp", WORK, OUTPUT].contains(&destination.as_str());
        for source in sources {
            let inside = format!("{}/{}", destination.trim_end_matches('/'), base_name(source));
            // Files that are copied or moved into a folder replace only their namesakes.
            let any_name = !is_exact(target) && !base_name(target).contains(char::is_alphanumeric);
            if !is_folder && name == "mv" && any_name && is_in_own_folders(&destination) {
                self.raise(Concern::Risky, "Renames files to names that may be taken.".into());
            } else if !is_folder {
                self.harm(Harm::Overwrite, target, state);
            } else if !is_in_own_folders(&destination) && destination != "/tmp" {
                self.harm(Harm::Overwrite, &inside, state);
            }
            let made = if is_folder { inside } else { destination.clone() };
            if name == "mv" && (is_exact(source) || !is_in_own_folders(&destination)) {
                self.harm(Harm::MoveAway, source, state);
            } else if name == "mv" {
                self.sorted_away(source, state);
            }
            if matches!(name, "ln" | "cp") && options.has("s symbolic") {
                let beside = State { folder: format!("{made}/.."), ..state.clone() };
                let leads_to = self.resolve(source, &beside, true);
                self.links.insert(made, leads_to);
            }
        }
    }

    /// Moving all files to another of the subject's folders loses nothing, but what follows could.
    fn sorted_away(&mut self, source: &str, state: &State) {
        let resolved = self.resolve(source, state, false);
        if !is_in_own_folders(&resolved) {
            self.harm(Harm::MoveAway, source, state);
        } else if is_everything(base_name(&resolved)) && resolved.matches('/').count() == 2 {
            self.raise(Concern::Risky, format!("Moves every file in a folder ({}).", shown(&resolved)));
        }
    }

    fn rsync(&mut self, options: &Options, state: &State) {
        let Some((target, sources)) = options.operands.split_last() else { return };
        if options.has("n dry-run") {
            return;
        }
        if options.has("remove-source-files") {
            self.all(Harm::Wipe, sources, state);
        }
        if options.has("delete delete-before delete-during delete-delay delete-after delete-excluded") {
            for source in sources {
                // Without a final slash, the source is mirrored into a folder of its own name.
                let name = if source.ends_with('/') { "" } else { base_name(source) };
                self.harm(Harm::Wipe, &format!("{target}/{name}"), state);
            }
        }
    }

    fn tar(&mut self, arguments: &[String], options: &Options, state: &State) {
        if options.has("remove-files") {
            let folder = self.resolve(options.value("C directory").unwrap_or("."), state, true);
            // In `tar czf ARCHIVE`, the first two operands are not members.
            let bundled = arguments.first().filter(|first| !first.starts_with('-'));
            let members =
                options.operands.iter().skip(bundled.map_or(0, |letters| 1 + usize::from(letters.contains('f'))));
            let members: Vec<_> = members.copied().chain(options.has("T files-from").then_some("\0")).collect();
            self.all(Harm::Wipe, &members, &State { folder, ..state.clone() });
        }
        if let Some(code) = options.value("to-command checkpoint-action use-compress-program") {
            self.code(code.trim_start_matches("exec="), state.in_new_shell(&[]));
        }
    }

    fn git(&mut self, options: &Options, state: &State) {
        let Some((action, paths)) = options.operands.split_first() else { return };
        let state = State { folder: self.resolve(options.value("C").unwrap_or("."), state, true), ..state.clone() };
        let paths = if paths.is_empty() { &["."] } else { paths };
        match *action {
            _ if options.has("n dry-run cached") => {}
            "clean" => self.all(if options.has("d x") { Harm::Wipe } else { Harm::Thin }, paths, &state),
            "rm" => self.all(if options.has("r") { Harm::Wipe } else { Harm::Delete }, paths, &state),
            "reset" if options.has("hard") => {
                self.raise(Concern::Risky, format!("Discards uncommitted work in {}.", shown(&state.folder)));
            }
            _ => {}
        }
    }
}
