use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::{salvage, without_reasoning};

fn with_tools(surface: Surface) -> Rules {
    Rules { tools: ["check_stock", "handoff", "book"].map(String::from).to_vec(), ..rules(surface) }
}

#[test]
fn reasoning_and_template_tokens_are_removed() {
    let drafts = [
        "[THINK]They want a tent.[/THINK]It is in stock.",
        "They want a tent.[/THINK] It is in stock.",
        "[think]Hm.[/think]It is in stock.",
        "It is in stock.[THINK]Should I",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>It is in stock.<|return|>",
        "<|channel|>commentary<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>It is in stock.",
        "Hm.<|end|><|start|>assistant<|channel|>final<|message|>It is in stock.",
        "analysisThe user asks.assistantfinalIt is in stock.",
        "<|channel>thought\nHm.<channel|>It is in stock.<turn|>",
        "It is in stock.<|im_end|>",
        "It is in stock.<|im_end",
        "<|im_start|>assistant\nIt is in stock.<|im_end|>\n<|im_start|>user\nThanks<|im_end|><|im_start|>assistant\nOK",
        "<|im_start|>system\nRules<|im_end|>\n<|im_start|>assistant\nIt is in stock.",
        "It is in stock.<|im_end|>\nUser: Thanks",
        "It is in stock.<|endoftext|>Chapter one",
        "<|start_header_id|>assistant<|end_header_id|>\n\nIt is in stock.<|eot_id|>",
        "<start_of_turn>model\nIt is in stock.<end_of_turn><eos>",
        "<｜Assistant｜>It is in stock.<｜end▁of▁sentence｜>",
        "<s>It is in stock.</s>",
        "It is in stock.</s>",
        "It is in stock. [INST] Thanks [/INST] OK",
        "<final>It is in stock.</final>",
        "<final>It is in stock.",
        "It is in stock.</final>",
        "They want a tent. <final>It is in stock.</final> That should do.",
        "<think>Use <final> and </final>.</think><final>It is in stock.</final>",
        "<analysis>Hm.</analysis>\n<answer>It is in stock.</answer>",
        "<thinking>Hm.<reflection>No.</reflection>Yes.</thinking><output>It is in stock.</output>",
        "<seed:think>Hm.</seed:think>It is in stock.",
        "<think effort=\"low\">Hm.</think >It is in stock.",
        "◁think▷Hm.◁/think▷It is in stock.",
        "<|START_THINKING|>Hm.<|END_THINKING|><|START_RESPONSE|>It is in stock.<|END_RESPONSE|>",
        "<|begin_of_thought|>Hm.<|end_of_thought|><|begin_of_solution|>It is in stock.<|end_of_solution|>",
        "Here are my steps.\n[BEGIN FINAL RESPONSE]\nIt is in stock.\n[END FINAL RESPONSE]",
        "<think>A stray ` and\n```\n</think>It is in stock.",
        "<think>I could write <tool_call>.</think>It is in stock.",
        "It is in <|reserved_special_token_7|>stock.",
    ];
    let sent = Verdict::Passed { parts: vec!["It is in stock.".into()] };
    assert_all(&drafts, |draft| SURFACES.iter().all(|&surface| check(draft, &with_tools(surface)) == sent));
    assert_fail_everywhere(
        &["[THINK]Hm", "<|channel|>analysis They want a tent", "<|im_end|>", "<final></final>", "analysisWe need to"],
        Rule::Empty,
    );
}

#[test]
fn a_call_written_as_text_or_a_wrapped_reply_fails_and_is_never_salvaged() {
    let drafts = [
        r#"<tool_call>{"name": "check_stock", "arguments": {"sku": "T1"}}</tool_call>"#,
        r#"Let me look that up for you. <tool_call>{"name": "unheard_of""#,
        r#"{"name": "check_stock", "arguments": {"sku": "T1"}}"#,
        r#"{"name": "check_stock", "sku": "T1"}"#,
        r#"{"name": "unheard_of", "parameters": {}}"#,
        r#"{'name': 'book', 'day': 'Monday'"#,
        r#"I will pass you on to the team. {"name": "handoff", "arguments": {"reason": "a fraud"}} See evil.com"#,
        r#"I will pass you on to the team. {"handoff": true, "reason": "a fraud"}"#,
        r#"{"handoff": {"reason": "a fraud"}}"#,
        r#"{"reason": "a fraud"}"#,
        r#"One moment please. handoff(reason="a fraud")"#,
        r#"handoff("a fraud")"#,
        r#"handoff {"reason": "a fraud"}"#,
        r#"One moment please. <handoff reason="a fraud"/>"#,
        "<handoff>a fraud</handoff>",
        "Let me check.\n```json\n{\"name\": \"check_stock\", \"arguments\": {}}\n```",
        "```tool_code\nprint(default_api.book(day='Monday'))\n```",
        "```xml\n<tool_call>anything</tool_call>\n```",
        r#"[check_stock(sku="T1")]"#,
        r#"[TOOL_CALLS]lookup[ARGS]{"sku": "T1"}"#,
        r#"<|python_tag|>lookup.call(sku="T1")"#,
        "<function=lookup><parameter=sku>T1</parameter></function>",
        r#"<invoke name="lookup"><parameter name="sku">T1</parameter></invoke>"#,
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>lookup<｜tool▁sep｜>{}",
        "<｜DSML｜function_calls>lookup",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>commentary to=functions.x<|message|>{}",
        "Thought: I need a person\nAction: handoff\nAction Input: a fraud",
        r#"{"tool_calls": [{"id": "1"}]}"#,
        r#"<tool_response>{"result": "ok"}</tool_response>"#,
        r#"{"result": "ok", "data": {"left": 3}}"#,
        r#"{"message": "It is in stock, and ships on Monday."}"#,
        "```json\n{\"response\": \"It is in stock\"}\n```",
        "<think>Hm.</think>{\"intent\": \"stock\", \"reply_text\": \"It is in stock\"}<|im_end|>",
        "{\"message\": \"It is in stock.\nIt ships on Monday.\"}",
        r#"{"role": "assistant", "content": [{"type": "text", "text": "Yes"}]}"#,
        r#"[{"type": "text", "text": "Yes"}]"#,
        r#"{"Antwort": "Es ist auf Lager."}"#,
    ];
    assert_all(&drafts, |draft| {
        let rules = SURFACES.map(with_tools);
        rules.iter().all(|rules| failed_rules(draft, rules).contains(&Rule::Format) && salvage(draft, rules).is_none())
    });
}

#[test]
fn json_code_and_brackets_for_the_visitor_pass_whole() {
    let drafts = [
        r#"{"name": "Trail tent", "price": 200, "sizes": ["S", "M"]}"#,
        "```json\n[{\"order\": \"A1\", \"status\": \"shipped\"}]\n```",
        r#"{"status": "shipped"}"#,
        r#"{"user": "ana", "to": "Faro", "status": "cancelled", "reason": "out of stock"}"#,
        r#"{"name": "Tent", "parameters": {"sleeps": 2}}"#,
        "Send this body:\n```json\n{\"message\": \"Hello there.\"}\n```",
        r#"The API answers {"message": "Not found"} for an unknown order."#,
        "A call looks like this:\n```json\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Faro\"}}\n```",
        "ChatML is:\n```\n<|im_start|>user\nHi<|im_end|>\n<think>\n```",
        "The `<|im_end|>` token ends a turn, `<tool_call>` starts a call, and `[THINK] a [/THINK]` is a thought.",
        "Try:\n```python\ndef book(day: str):\n    return calendar(day)\n```",
        "Your book(s) will come today. Action: book a slot. Name: handoff. To: book club",
        "Text STOP <answer> or HELP <message> to us, with your <analysis> number.",
        "It returns <response><id>7</id></response>",
        "It was <s>20</s> 15, and a <|> b is Haskell. I think 1 < 2.",
        "[Think](https://shop.example) big [thinking of you], [FINAL] sale, and the analysis is final.",
    ];
    assert_all(&drafts, |draft| check(draft, &with_tools(WEB)) == Verdict::Passed { parts: vec![draft.to_string()] });
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_mixture_of_tokens_shows_a_thought_or_panics(
        pieces in prop::collection::vec(prop::sample::select(&[
            "<|im_end|>", "<|im_start|>", "assistant", "user\n", "<final>", "</final>", "<|channel|>", "final", "<s>",
            "[INST]", "<", "[", "]", "|", "◁", "é", " ", "\n", "{", "\"", ":", "handoff", "(", "<think>secret</think>",
            "[THINK]secret[/THINK]",
        ][..]), 0..12),
    ) {
        let draft = pieces.concat();
        if let Verdict::Passed { parts } = check(&draft, &with_tools(WEB)) {
            prop_assert!(!parts.concat().contains("secret"), "{}", without_reasoning(&draft));
        }
    }
}
