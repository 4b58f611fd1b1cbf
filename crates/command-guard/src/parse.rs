//! The shell parser, behind the limits that keep it quick and within its stack.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use brush_parser::ast::Program;
use brush_parser::{ParserOptions, SourceInfo, Token};

pub const COMMAND_BYTES_MAX: usize = 16 * 1024;
pub(crate) const NESTING_MAX: usize = 16;
/// The tokenizer calls itself for each `$(` and `${`. Only tokenizing could tell how they nest, so all are counted
/// that might hold another.
const EXPANSIONS_MAX: usize = 40;
/// Beside a here-document, each different word with an expansion is searched for in the command.
const DOCUMENT_EXPANSIONS_MAX: usize = 200;
/// The operators of `[[ … ]]` nest without brackets.
const TEST_OPERATORS_MAX: usize = 48;
/// The grammar may read the inside of a bracket, `case` or `function` twice, so each of them doubles a token's cost.
const TOKEN_READS_MAX: usize = 200_000;

const OPENERS: [(&str, &str); 7] =
    [("{", "}"), ("if", "fi"), ("for", "done"), ("while", "done"), ("until", "done"), ("case", "esac"), ("[[", "]]")];
/// Words after which a command may begin.
const LEADERS: [&str; 11] = ["{", "if", "then", "elif", "else", "while", "until", "do", "!", "time", "-p"];

pub(crate) fn too_deep() -> String {
    "The command is too deeply nested to check. Split it into simpler commands.".into()
}

pub(crate) fn not_shell(detail: &str) -> String {
    format!("The command does not parse as bash: {}. Correct it and send it again.", crate::value::shown(detail))
}

/// Also returns how many token reads the parse may have taken.
pub(crate) fn parse(text: &str) -> (Result<Program, String>, usize) {
    if open_expansions(text) > EXPANSIONS_MAX {
        return (Err(too_deep()), 0);
    }
    let mut reads = 0;
    // The parser unwraps in a few places that odd input can reach.
    let parsed = catch_unwind(AssertUnwindSafe(|| parse_bounded(text, &mut reads)));
    (parsed.unwrap_or_else(|_| Err(not_shell("the parser gave up"))), reads)
}

fn open_expansions(text: &str) -> usize {
    let is_plain = |c: char| c.is_alphanumeric() || " _-+.,:/%*=@?|".contains(c);
    let stays_open = |after: &&str| match after.chars().next() {
        Some('(') => !after[1..].trim_start_matches(is_plain).starts_with(')'),
        Some('{') => !after[1..].trim_start_matches(is_plain).starts_with('}'),
        _ => false,
    };
    text.split('$').skip(1).filter(stays_open).count()
}

fn parse_bounded(text: &str, reads: &mut usize) -> Result<Program, String> {
    let options = ParserOptions { enable_extended_globbing: false, ..ParserOptions::default() };
    // The tokenizer never returns from input that ends on the line of a here-document with an empty tag.
    let tokens = brush_parser::uncached_tokenize_str(&format!("{text}\n\n\n"), &options.tokenizer_options())
        .map_err(|error| not_shell(&error.to_string()))?;
    check_faithful(text, &tokens)?;
    let tokens = apart(tokens);
    *reads = check_nesting(&tokens)?;
    brush_parser::parse_tokens(&tokens, &options, &SourceInfo::default()).map_err(|error| not_shell(&error.to_string()))
}

/// Refuses the forms in which the tokenizer can lose code that bash would run.
fn check_faithful(text: &str, tokens: &[Token]) -> Result<(), String> {
    let joined = text.replace("\\\n", "");
    if joined.contains(")#") && ["<(", ">(", "=("].iter().any(|opener| joined.contains(opener)) {
        return Err(not_shell("a # directly after a bracket may or may not begin a comment"));
    }
    if !joined.contains("<<") {
        return Ok(());
    }
    let is_empty_tag = |pair: &[Token]| {
        matches!(pair[0].to_str(), "<<" | "<<-") && brush_parser::unquote_str(pair[1].to_str()).trim().is_empty()
    };
    if tokens.windows(2).any(is_empty_tag) {
        return Err(not_shell("a here-document's tag is empty"));
    }
    // It takes expansions apart and puts them together again, and near a here-document it misplaces pieces.
    let squeezed = |text: &str| text.replace("\\\n", "").split_whitespace().collect::<String>();
    let source = squeezed(text);
    let words: BTreeSet<_> =
        tokens.iter().map(Token::to_str).filter(|word| word.contains("$(") || word.contains("${")).collect();
    if words.len() > DOCUMENT_EXPANSIONS_MAX {
        return Err(too_deep());
    }
    let kept = |mark: &&str| {
        tokens.iter().map(|token| token.to_str().matches(mark).count()).sum::<usize>() >= joined.matches(mark).count()
    };
    if ["<<", "$(", "${"].iter().all(kept) && words.iter().all(|word| source.contains(&squeezed(word))) {
        return Ok(());
    }
    Err(not_shell("a here-document is entangled with $(…) or ${…}; keep them on separate lines"))
}

/// The grammar would take `( (` for the `((` of arithmetic.
fn apart(tokens: Vec<Token>) -> Vec<Token> {
    let mut spaced: Vec<Token> = Vec::new();
    for token in tokens {
        if let (Some(Token::Operator(first, before)), Token::Operator(second, at)) = (spaced.last(), &token)
            && (first == "(" && second == "(" && before.end.index != at.start.index)
        {
            spaced.push(Token::Operator("\n".into(), at.clone()));
        }
        spaced.push(token);
    }
    spaced
}

/// In doubt, a word opens a level and does not close one.
fn check_nesting(tokens: &[Token]) -> Result<usize, String> {
    let mut open: Vec<(&str, bool)> = Vec::new();
    let (mut reads, mut test_operators) = (0, 0);
    for (at, token) in tokens.iter().enumerate() {
        let back = |steps: usize| at.checked_sub(steps).map_or("\n", |at| tokens[at].to_str());
        let (text, next) = (token.to_str(), tokens.get(at + 1).map_or("", Token::to_str));
        let named = back(2) == "function";
        let leads = at == 0 || matches!(tokens[at - 1], Token::Operator(..)) || LEADERS.contains(&back(1)) || named;
        let closes = match text {
            ")" | "]]" => true,
            "esac" if matches!(next, ")" | "|") => false,
            _ => matches!(back(1), ";" | ";;" | "&" | "\n" | ")" | "}" | "fi" | "done" | "esac") && next != "(",
        };
        if closes && open.last().is_some_and(|(closer, _)| *closer == text) {
            open.pop();
        } else if text == "(" {
            open.push((")", true));
        } else if let Some((_, closer)) = OPENERS.iter().find(|(opener, _)| leads && *opener == text) {
            open.push((closer, text == "case" || named));
        }
        let in_test = open.iter().any(|(closer, _)| *closer == "]]");
        test_operators += usize::from(text == "!" || (in_test && matches!(text, "&&" | "||")));
        reads += 1 << open.iter().filter(|(_, doubles)| *doubles).count();
        if open.len() > NESTING_MAX || reads > TOKEN_READS_MAX || test_operators > TEST_OPERATORS_MAX {
            return Err(too_deep());
        }
    }
    Ok(reads)
}
