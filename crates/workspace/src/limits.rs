//! How large a workspace may be. `npm run reference` copies these numbers into `docs/limits.md`.

pub const YAML_BYTES_MAX: usize = 256 * 1024;
pub const DOCUMENT_BYTES_MAX: usize = 1024 * 1024;
/// Room for 64 MiB of knowledge beside the rest.
pub const WORKSPACE_BYTES_MAX: usize = 66 * 1024 * 1024;
/// The manifest and the tool files, which take many times their size in memory.
pub const OUTLINE_BYTES_MAX: usize = 8 * 1024 * 1024;
pub const HEADINGS_MAX: usize = 200_000;
pub const FILES_MAX: usize = 20_000;
/// Everything under `tools/` and `kb/`, whether it is read or not.
pub const FOLDER_ENTRIES_MAX: usize = 50_000;
pub const FOLDER_LEVELS_MAX: usize = 8;
pub const CASE_FILES_MAX: usize = 1_000;
pub const CASES_BYTES_MAX: usize = 4 * 1024 * 1024;

pub const YAML_LEVELS_MAX: usize = 32;
pub const YAML_KEY_BYTES_MAX: usize = 256;
/// Keys and values in one file, with aliases expanded.
pub const YAML_NODES_MAX: usize = 20_000;
pub const YAML_EXPANDED_BYTES_MAX: usize = 1024 * 1024;
/// Schemas within one tool's `parameters`, with each `$ref` followed.
pub const SUBSCHEMAS_MAX: usize = 2_000;
pub const JSONPATH_GROUPS_MAX: usize = 8;
pub const PROBLEMS_PER_FILE_MAX: usize = 100;

pub const LINK_URLS_MAX: usize = 100;
pub const URL_BYTES_MAX: usize = 2_000;
/// The most that OpenAI's API takes in one request, less the `handoff` tool.
pub const TOOLS_MAX: usize = 127;
pub const NAME_CHARS_MAX: usize = 64;
pub const TIMEOUT_SECONDS_MAX: f64 = 30.0;
pub const DURATION_DAYS_MAX: i64 = 365;
/// The longest button title on WhatsApp and Instagram.
pub const BUTTON_CHARS_MAX: usize = 20;
pub const LINE_CHARS_MAX: usize = 500;

/// These three are for one tool.
pub const RULES_MAX: usize = 32;
pub const GIVEN_MAX: usize = 8;
pub const EXPRESSION_CHARS_MAX: usize = 2_000;
pub const OPTIONS_MAX: usize = 30;
pub const OPTION_LABEL_CHARS_MAX: usize = 100;
pub const OPTION_DESCRIPTION_CHARS_MAX: usize = 300;
pub const QUESTION_CHARS_MAX: usize = 4_000;
/// For one person.
pub const FACTS_MAX: usize = 50;
pub const FACT_CHARS_MAX: usize = 200;
