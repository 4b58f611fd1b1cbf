//! The first page of `--help`, where the commands stand in groups by task.

use clap::{Command, CommandFactory};

use crate::cli::Cli;

const GROUPS: [(&str, &str); 6] = [
    ("Build an agent", "demo init check chat import kb secrets auth"),
    ("Release a change", "push diff eval flags publish rollback status"),
    ("Work with visitors", "conversations takeover reply release close dismiss approvals writes send templates"),
    ("Find out what happened", "explain replay export rules tools skipped"),
    ("Run the engine", "serve doctor staff tokens keys completions"),
    ("Look after the data", "contacts backup restore repair"),
];

/// clap lists all commands under one heading, so the list is written into its template.
pub fn grouped() -> Command {
    let command = Cli::command();
    let heading = command.get_styles().get_header();
    let line = |name: &str| Some(format!("  {name:14} {}\n", command.find_subcommand(name)?.get_about()?));
    let group = |(task, names): (&str, &str)| {
        format!("{heading}{task}:{heading:#}\n{}\n", names.split(' ').filter_map(line).collect::<String>())
    };
    let groups = GROUPS.map(group).concat();
    let template = format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    );
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_one_group() {
        let command = Cli::command();
        let mut shown = Vec::from_iter(command.get_subcommands().filter(|it| !it.is_hide_set()).map(Command::get_name));
        let mut grouped = Vec::from_iter(GROUPS.iter().flat_map(|(_, names)| names.split(' ')));
        shown.sort();
        grouped.sort();
        assert_eq!(grouped, shown);
    }
}
