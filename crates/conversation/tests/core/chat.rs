//! One conversation, with the test playing everyone around it.

use prusik_conversation::prompt::{Answer, Judgement, Message, Prompt};
use prusik_conversation::transcript::Shown;
use prusik_conversation::*;
use prusik_workspace::{Line, Workspace};

use crate::fixtures::*;

pub struct Chat {
    pub state: Conversation,
    pub now: Millis,
    pub workspace: Workspace,
    pub records: Vec<Record>,
    /// What a web visitor has been shown since the test last looked.
    shown: Vec<String>,
}

impl Chat {
    pub fn web() -> Self {
        Self::new(WEB, &SHOP)
    }

    pub fn whatsapp() -> Self {
        Self::new(WHATSAPP, &SHOP)
    }

    pub fn instagram() -> Self {
        Self::new(INSTAGRAM, &SHOP)
    }

    pub fn new(channel: Channel, workspace: &Workspace) -> Self {
        Self::on(prusik_upgrade::first_release_endpoint(channel), workspace)
    }

    pub fn on(endpoint: Endpoint, workspace: &Workspace) -> Self {
        let opening = Opening {
            id: ConversationId::new("contact", 1 << 40),
            contact: "contact".into(),
            endpoint,
            env: Env::Live,
            settings: Settings { guardrail: false, burst_ms: 0, resend_after_ms: MINUTE, replies_per_hour: 0 },
            carried: Carried::default(),
        };
        let (state, workspace) = (Conversation::new(&opening), workspace.clone());
        let mut chat = Self { state, now: MONDAY_MORNING, workspace, records: Vec::new(), shown: Vec::new() };
        chat.take(Input::Open(opening.into()));
        chat
    }

    pub fn guarded(mut self) -> Self {
        self.take(Input::Configure(Settings { guardrail: true, ..self.state.settings }));
        self
    }

    pub fn with_bursts(mut self) -> Self {
        self.take(Input::Configure(Settings { burst_ms: SECOND, ..self.state.settings }));
        self
    }

    pub fn with_replies_per_hour(mut self, replies_per_hour: u32) -> Self {
        self.take(Input::Configure(Settings { replies_per_hour, ..self.state.settings }));
        self
    }

    /// The contact's next conversation, as the orchestrator opens it.
    pub fn next(mut self) -> Self {
        let reason = self.state.ends_before(&Input::Message(text("")), self.now).unwrap_or(CloseReason::New);
        let mut next = Self::on(self.state.endpoint(), &self.workspace);
        let carried = self.state.carry(reason, &Input::Wake, self.now);
        self.take(Input::Close { reason });
        let (id, Conversation { contact, env, settings, .. }) =
            (ConversationId::new("contact", self.state.seq << 48), self.state.clone());
        let opening = Opening { id, contact, endpoint: self.state.endpoint(), env, settings, carried };
        (next.state, next.records, next.now) = (Conversation::new(&opening), Vec::new(), self.now);
        next.take(Input::Open(opening.into()));
        let events: Vec<Event> = self.events().cloned().collect();
        next.take(Input::Inform(self.state.standing_after(&Standing::default(), &events)));
        next
    }

    /// The visitor asks, and has the agent's answer.
    pub fn exchange(&mut self, question: &str, answer: &str) {
        self.says(question);
        self.model_says(answer);
        assert_eq!(self.received(), [answer]);
    }

    pub fn business(&mut self, content: Outreach) -> Outcome {
        self.take(outreach(content, Terms::default()))
    }

    pub fn needs(&self) -> Vec<Need> {
        assert_eq!(self.state.marks().needs_person, !self.state.needs().is_empty());
        self.state.needs()
    }

    pub fn take(&mut self, input: Input) -> Outcome {
        let (seq, seed) = (self.state.seq + 1, Seed::from(u128::from(self.state.seq)));
        let Decided { events, outcome, items } = self.state.decide(&self.workspace, &input, self.now, &seed);
        self.shown.extend(items.into_iter().filter_map(|item| match item.shown {
            Shown::Reply { text, .. } => Some(text),
            Shown::Card(card) => Some(card.text()),
            Shown::Visitor { .. } | Shown::Settled { .. } | Shown::Step { .. } => None,
        }));
        let workspace = self.workspace.version.clone();
        self.records.push(Record {
            seq,
            at: self.now,
            seed,
            workspace,
            rules: RULES_VERSION,
            input,
            events,
            trace: None,
        });
        outcome
    }

    /// Lets time pass, with every timer firing on time.
    pub fn wait(&mut self, duration: Millis) {
        let until = self.now + duration;
        while let Some(at) = self.state.wake_at(&self.workspace).filter(|at| *at <= until) {
            assert!(at > self.now, "a timer does not advance");
            self.now = at;
            self.take(Input::Wake);
        }
        self.now = until;
    }

    pub fn restart(&mut self) {
        let refolded = Conversation::fold(&self.records).expect("the log starts with its opening");
        assert_eq!(refolded, self.state);
        self.take(Input::Recovered);
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.records.iter().flat_map(|record| &record.events)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.state.snapshot(&self.workspace)
    }

    pub fn line(&self, line: Line) -> String {
        self.workspace.line(line).into()
    }

    fn task<T>(&self, pick: impl Fn(Task<'_>) -> Option<T>) -> Option<T> {
        self.state.tasks(self.now).into_iter().find_map(pick)
    }

    pub fn says(&mut self, words: &str) {
        self.sends(text(words));
    }

    pub fn sends(&mut self, inbound: Inbound) {
        self.take(Input::Message(inbound));
    }

    pub fn acts(&mut self, activity: Activity) {
        self.take(Input::Activity { activity });
    }

    pub fn signs_in(&mut self, subject: &str, life: Millis) -> Outcome {
        self.take(Input::SignedIn(Identity { subject: subject.into(), expires_at: self.now + life }))
    }

    pub fn staff(&mut self, action: StaffAction) -> Outcome {
        self.take(staff(action))
    }

    pub fn staff_says(&mut self, text: &str) -> Outcome {
        self.staff(StaffAction::Reply { text: text.into() })
    }

    pub fn transcribe(&mut self, words: &str) {
        let message = self.task(|task| if let Task::Read { message, .. } = task { Some(message) } else { None });
        self.take(Input::Read { message: message.expect("a file awaits reading"), readings: transcript(words) });
    }

    pub fn to_judge(&self) -> Option<(u32, String)> {
        self.task(|task| if let Task::Judge { message, text } = task { Some((message, text)) } else { None })
    }

    /// Gives the text that was judged.
    pub fn judge(&mut self, judgement: Judgement) -> String {
        let (message, text) = self.to_judge().expect("a message awaits judging");
        self.take(Input::Judged { message, judgement, elapsed_ms: 5 });
        text
    }

    /// The attempt that the model is working on.
    pub fn asking(&self) -> Option<u32> {
        self.task(|task| if let Task::Ask { attempt } = task { Some(attempt) } else { None })
    }

    pub fn prompt(&self) -> Prompt {
        assert!(self.asking().is_some(), "the model is not being asked");
        let prompt = self.state.prompt(&self.workspace);
        assert_well_formed(&prompt);
        prompt
    }

    pub fn model_sees(&self, words: &str) -> bool {
        format!("{:?}", self.prompt().messages).contains(words)
    }

    /// The text of the prompt's last message.
    pub fn last_told(&self) -> String {
        match self.prompt().messages.pop() {
            Some(
                Message::Visitor { text, .. } | Message::Note { text, .. } | Message::Result { content: text, .. },
            ) => text,
            other => panic!("the prompt ends with {other:?}"),
        }
    }

    pub fn model_answers(&mut self, answer: Answer) {
        self.prompt();
        self.take(Input::ModelAnswered { attempt: self.asking().unwrap_or_default(), answer });
    }

    pub fn model_fails(&mut self) {
        self.take(Input::ModelFailed {
            attempt: self.asking().expect("the model is asked"),
            cause: Default::default(),
            reason: "503".into(),
            asked: None,
        });
    }

    pub fn model_calls(&mut self, tool: &str, order: &str) {
        self.model_answers(calls(&[(tool, &serde_json::json!({"order": order}).to_string())]));
    }

    /// The model writes, and delivery checks the draft if it is still wanted.
    pub fn model_says(&mut self, words: &str) {
        self.model_answers(draft(words));
        let checked = self.task(|task| match task {
            Task::Check { message, draft, salvage } => {
                Some(Input::Checked { message, review: Review::of(draft, &self.state.rules(&self.workspace), salvage) })
            }
            _ => None,
        });
        checked.into_iter().for_each(|input| drop(self.take(input)));
    }

    /// Each call under way, with its attempt.
    pub fn running(&self) -> Vec<(Call, u32)> {
        let call = |task| if let Task::Call { call, attempt } = task { Some((call.clone(), attempt)) } else { None };
        self.state.tasks(self.now).into_iter().filter_map(call).collect()
    }

    pub fn backend_answers(&mut self, answer: ToolAnswer) -> Call {
        let (call, attempt) = self.running().into_iter().next().expect("a call is under way");
        self.take(Input::ToolAnswered { call: call.number, attempt, answer });
        call
    }

    /// The model asks to cancel this order and ends its turn, so the card is drawn.
    pub fn card_for(&mut self, order: &str) -> Card {
        self.says("Cancel my order");
        self.model_calls("cancel_order", order);
        self.model_says("Please confirm.");
        self.snapshot().approvals.pop().expect("a request is pending").card
    }

    /// The next part to leave, and from when it may.
    pub fn next_part(&self) -> Option<(Parcel, Millis)> {
        self.task(
            |task| if let Task::Deliver { parcel, not_before } = task { Some((*parcel, not_before)) } else { None },
        )
    }

    /// Waits until the next part is due, and claims it.
    pub fn claim(&mut self) -> Parcel {
        let (parcel, not_before) = self.next_part().expect("a part awaits sending");
        self.wait((not_before - self.now).max(0));
        assert!(matches!(self.take(Input::Claim { id: parcel.id }), Outcome::Granted { .. }));
        parcel
    }

    pub fn send(&mut self, outcome: SendOutcome) -> Parcel {
        let parcel = self.claim();
        self.take(Input::SendEnded { id: parcel.id, outcome });
        parcel
    }

    pub fn status(&mut self, parcel: &Parcel, external_id: &str, progress: Progress, outcome: Option<SendOutcome>) {
        let (reference, error) =
            (Some(parcel.conversation.send_reference(parcel.id)), outcome.as_ref().map(|o| format!("{o:?}")));
        self.take(Input::Status(Status { external_id: external_id.into(), reference, progress, error, outcome }));
    }

    /// Sends all that can be sent, and gives what the visitor has got since the last time.
    pub fn received(&mut self) -> Vec<String> {
        while self.next_part().is_some() {
            let parcel = self.send(sent(&format!("out-{}", self.state.seq)));
            self.shown.push(words_of(&parcel));
        }
        std::mem::take(&mut self.shown)
    }

    pub fn failed_sends(&self) -> usize {
        self.events().filter(|event| matches!(event, Event::SendFailed { .. })).count()
    }
}

#[track_caller]
pub fn assert_refused(outcome: Outcome, words: &str) {
    assert!(matches!(&outcome, Outcome::Refused { reason } if reason.contains(words)), "{outcome:?}");
}
