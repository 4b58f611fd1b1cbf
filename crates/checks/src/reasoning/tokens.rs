//! Finds the tokens of chat templates, and tells what each one does.

use std::ops::Range;

use crate::characters::among;

const TOKEN_BYTES_MAX: usize = 120;

const THOUGHTS: &str = "think thinking thought thoughts reasoning antthinking inner_monologue internal_monologue \
    chain_of_thought scratchpad scratch_pad";
const EVERYDAY_THOUGHTS: &str = "analysis reflection internal";
const FINALS: &str = "final_answer final_response final_reply";
const EVERYDAY_WRAPPERS: &str = "response reply output message assistant s";
const CALLS: &str = "tool_call tool_calls toolcall tool_use tool_code tool_request tool_response tool_result \
    tool_results tool_output function_call function_calls functioncall function_result function_results \
    function_response arg_key arg_value python_tag";
/// Parts of the names of calls' tokens, which differ for every model.
const CALL_PARTS: [&str; 7] = ["tool", "function", "python", "dsml", "action", "plugin", "call"];
const OTHER_ROLES: &str = "user human system developer tool ipython observation";
const TURN_STARTS: &str = "im_start start start_of_turn start_header_id header_start start_of_role turn";
const TURN_ENDS: &str = "im_end end end_of_turn eot_id eom_id eot eos end_of_sentence end_of_turn_token return turn";
/// With no bars, only these names are known to be tokens.
const BARE: &str = "start_of_turn end_of_turn eos bos pad unk";
const BRACKETED: &str = "inst system_prompt available_tools";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Thought,
    /// Starts a message that is not for the visitor, which lasts until the model's next.
    Aside,
    /// Marks the answer, so what is outside is not.
    Final,
    Wrapper,
    OwnTurn,
    /// The model goes on to write someone else's part.
    OtherTurn,
    Call,
    Noise,
}

pub struct Token {
    pub range: Range<usize>,
    /// In lower case.
    pub name: String,
    pub kind: Kind,
    pub closes: bool,
    pub is_everyday: bool,
}

/// In order, and never overlapping.
pub fn find(text: &str) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    for (start, _) in text.match_indices(['<', '[', '◁', 'a']) {
        if tokens.last().is_none_or(|last| last.range.end <= start) {
            let rest = &text[start..];
            let near = &rest[..rest.floor_char_boundary(TOKEN_BYTES_MAX)];
            let token = match near.as_bytes()[0] {
                b'[' => bracketed(near),
                b'a' => unmarked_channel(near, start == 0),
                _ => angled(near),
            };
            tokens.extend(token.map(|token| Token { range: start..start + token.range.end, ..token }));
        }
    }
    tokens
}

impl Token {
    /// The token is the front of `text`, up to `rest`.
    fn new(text: &str, rest: &str, name: &str, kind: Kind, closes: bool) -> Self {
        Self { range: 0..text.len() - rest.len(), name: name.into(), kind, closes, is_everyday: false }
    }
}

/// `<think>`, `</final>`, `<|im_end|>`, `<｜User｜>` and `<channel|>`.
fn angled(text: &str) -> Option<Token> {
    const BARS: [char; 2] = ['|', '｜'];
    let inside = text.strip_prefix(['<', '◁'])?;
    let unslashed = inside.strip_prefix('/').unwrap_or(inside);
    let named = unslashed.strip_prefix(BARS).unwrap_or(unslashed);
    let (slash, bar_before) = (unslashed.len() < inside.len(), named.len() < unslashed.len());
    let tail = named.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_▁:/".contains(c));
    let name = named[..named.len() - tail.len()].replace('▁', "_").to_ascii_lowercase();
    let end = tail.strip_prefix(BARS).unwrap_or(tail);
    let bar_after = end.len() < tail.len();
    if name.is_empty() {
        return None;
    }
    if !bar_before && !bar_after && !among(&name, BARE) {
        return tag(text, tail, &name, slash);
    }
    // The token limit may have cut the last one short, and DeepSeek's calls go on after the second bar.
    let rest = end.strip_prefix(['>', '▷']).or((bar_before && (end.is_empty() || name == "dsml")).then_some(end))?;
    Some(special(text, rest, &name, slash || (bar_after && !bar_before) || name.starts_with('/')))
}

fn tag(text: &str, tail: &str, name: &str, closes: bool) -> Option<Token> {
    let (attributes, rest) = tail.split_once(['>', '▷'])?;
    if attributes.contains(['<', '\n']) || !(attributes.trim().is_empty() || attributes.contains('=')) {
        return None;
    }
    // Some models put their maker's name before a colon.
    let word = name.rsplit(':').next()?;
    let (kind, is_everyday) = match word {
        _ if among(word, THOUGHTS) => (Kind::Thought, false),
        _ if among(word, EVERYDAY_THOUGHTS) => (Kind::Thought, true),
        _ if among(word, FINALS) => (Kind::Final, false),
        "final" | "answer" => (Kind::Final, true),
        _ if among(word, EVERYDAY_WRAPPERS) && attributes.is_empty() => (Kind::Wrapper, true),
        _ if among(word.trim_start_matches("start_").trim_start_matches("end_"), CALLS) => (Kind::Call, false),
        "function" | "invoke" | "tool" if !attributes.is_empty() => (Kind::Call, false),
        _ => return None,
    };
    Some(Token { is_everyday, ..Token::new(text, rest, word, kind, closes) })
}

fn special(text: &str, rest: &str, name: &str, closes: bool) -> Token {
    let token = |rest, kind, closes| Token::new(text, rest, name, kind, closes);
    let (role, after_role) = word(rest);
    let is_thought = ["think", "thought", "inner_"].iter().any(|part| name.contains(part));
    match name {
        "channel" if closes => token(rest, Kind::Thought, true),
        _ if (name == "channel" || among(name, TURN_STARTS)) && after_role.starts_with(" to=") => {
            token(rest, Kind::Call, false)
        }
        "channel" => match role.as_str() {
            "final" => token(after_role, Kind::Final, false),
            "thought" => token(after_role, Kind::Thought, false),
            _ => token(after_role, Kind::Aside, false),
        },
        _ if among(name, TURN_STARTS) && !closes => match role.as_str() {
            "assistant" | "model" | "answer" => token(after_role, Kind::OwnTurn, false),
            "think" => token(after_role, Kind::Aside, false),
            _ if among(&role, OTHER_ROLES) => token(after_role, Kind::OtherTurn, false),
            _ => token(rest, Kind::Noise, false),
        },
        _ if among(name, TURN_ENDS) && among(&role, OTHER_ROLES) && after_role.starts_with([':', '\n']) => {
            token(after_role, Kind::OtherTurn, false)
        }
        "endoftext" | "end_of_text" | "user_token" => token(rest, Kind::OtherTurn, false),
        "assistant" | "chatbot_token" => token(rest, Kind::OwnTurn, false),
        _ if is_thought => token(rest, Kind::Thought, closes || name.contains("end") || name.contains("suffix")),
        _ if CALL_PARTS.iter().any(|part| name.contains(part)) => token(rest, Kind::Call, false),
        _ if among(name, OTHER_ROLES) => token(rest, Kind::OtherTurn, false),
        _ => token(rest, Kind::Noise, false),
    }
}

/// Mistral's `[THINK]` and its relatives. They are in capitals, unlike a link's text or a remark.
fn bracketed(text: &str) -> Option<Token> {
    let (inside, rest) = text[1..].split_once(']')?;
    let written = inside.strip_prefix('/').unwrap_or(inside);
    let (name, closes) = (written.to_ascii_lowercase(), written.len() < inside.len());
    let is_capitals = !written.contains(char::is_lowercase);
    let (kind, closes) = match name.as_str() {
        _ if among(&name, THOUGHTS) => (Kind::Thought, closes),
        _ if !is_capitals => return None,
        _ if among(&name, CALLS) => (Kind::Call, false),
        "begin final response" => (Kind::Final, false),
        "end final response" => (Kind::Final, true),
        _ if among(&name, BRACKETED) => (if closes { Kind::OwnTurn } else { Kind::OtherTurn }, false),
        _ => return None,
    };
    let is_link = !is_capitals && !closes && rest.starts_with(['(', '[', ':']);
    (!is_link).then(|| Token { is_everyday: !is_capitals && !closes, ..Token::new(text, rest, &name, kind, closes) })
}

/// What is left of gpt-oss's channels when the server drops their tokens and keeps their names.
fn unmarked_channel(text: &str, is_first: bool) -> Option<Token> {
    let opening = text.strip_prefix("analysis").filter(|rest| is_first && rest.starts_with(char::is_uppercase));
    let (rest, kind) = match (opening, text.strip_prefix("assistant")) {
        (Some(rest), _) => (rest, Kind::Aside),
        (_, Some(rest)) if rest.starts_with("commentary to=") => (rest, Kind::Call),
        (_, rest) => (rest?.strip_prefix("final")?, Kind::Final),
    };
    Some(Token::new(text, rest, "channel", kind, false))
}

/// The first word in lower case, and what follows it.
fn word(text: &str) -> (String, &str) {
    let text = text.trim_start();
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    (text[..text.len() - rest.len()].to_ascii_lowercase(), rest)
}
