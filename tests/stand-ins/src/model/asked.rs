//! One chat request, read alike for every API.

use serde_json::Value;

#[derive(Debug, Clone)]
pub struct Asked {
    pub body: Value,
    /// How many chat requests came before this one.
    pub index: usize,
}

impl Asked {
    /// The latest text from the visitor (with its header line) or the engine, even if tool results follow it.
    pub fn last_text(&self) -> String {
        let from_user = self.messages().iter().rev().filter(|message| message["role"] == "user");
        from_user.filter_map(|message| texts(&message["content"]).pop()).next().unwrap_or_default().to_owned()
    }

    /// The tool result that the prompt ends in, if it does.
    pub fn last_result(&self) -> Option<Value> {
        let last = self.messages().last()?;
        let content = match last["role"].as_str() {
            None => last.get("output")?,
            Some("tool") => &last["content"],
            Some(_) => &last["content"].as_array()?.last().filter(|block| block["type"] == "tool_result")?["content"],
        };
        let text = texts(content).concat();
        Some(serde_json::from_str(&text).unwrap_or(Value::String(text)))
    }

    /// The system prompt, the tools, and every message, call and result, with text unescaped.
    pub fn text(&self) -> String {
        let mut lines: Vec<String> =
            ["system", "instructions"].iter().flat_map(|field| texts(&self.body[field])).map(String::from).collect();
        lines.extend(items(&self.body["tools"]).iter().map(Value::to_string));
        for message in self.messages() {
            lines.extend(texts(&message["content"]).into_iter().map(String::from));
            lines.extend(message["output"].as_str().map(String::from));
            if let (Some(name), Some(arguments)) = (message["name"].as_str(), message["arguments"].as_str()) {
                lines.push(format!("{name} {arguments}"));
            }
            for block in items(&message["content"]) {
                lines.extend(texts(&block["content"]).into_iter().map(String::from));
                if let Some(name) = block["name"].as_str() {
                    lines.push(format!("{name} {}", block["input"]));
                }
            }
            for call in items(&message["tool_calls"]) {
                let part = |name: &str| call["function"][name].as_str().unwrap_or_default();
                lines.push(format!("{} {}", part("name"), part("arguments")));
            }
        }
        lines.join("\n")
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        let tools = items(&self.body["tools"]).iter();
        tools.filter_map(|tool| tool["name"].as_str().or(tool["function"]["name"].as_str())).collect()
    }

    fn messages(&self) -> &[Value] {
        items(self.body.get("input").unwrap_or(&self.body["messages"]))
    }
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn texts(content: &Value) -> Vec<&str> {
    match content.as_str() {
        Some(text) => vec![text],
        None => items(content).iter().filter_map(|block| block["text"].as_str()).collect(),
    }
}
