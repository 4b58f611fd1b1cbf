//! Follows the tree's lists, pipes, branches and loops, carrying one state for each way that they could go.

use std::rc::Rc;

use brush_parser::ast::{
    AndOr, AndOrList, CaseClauseCommand, Command, CompoundCommand, CompoundList, ExtendedTestExpr, ForClauseCommand,
    IfClauseCommand, Pipeline, RedirectList, SeparatorOperator,
};

use crate::judge::{Concern, Function, Judge};
use crate::pieces::Quoting;
use crate::state::{Leaving, State, Status, distinct, merged};
use crate::value::{EACH, STAR, is_exact, unknown};

/// After so many rounds, whatever a loop keeps changing is taken to be unknown.
const EXACT_ROUNDS_MAX: usize = 2;

impl Judge {
    pub(crate) fn list(&mut self, list: &CompoundList, mut states: Vec<State>) -> Vec<State> {
        for item in &list.0 {
            let (live, mut left): (Vec<_>, Vec<_>) = states.into_iter().partition(|state| state.leaving.is_none());
            if live.is_empty() {
                // What can never be reached is judged all the same.
                self.and_or(&item.0, left.iter().map(|state| State { leaving: None, ..state.clone() }).collect());
            } else if matches!(item.1, SeparatorOperator::Async) {
                self.process(|judge| judge.and_or(&item.0, live.clone()));
                left.extend(live.into_iter().map(|state| after_child(state, &unknown())));
            } else {
                left.extend(self.and_or(&item.0, live));
            }
            states = distinct(left);
        }
        states
    }

    pub(crate) fn call(&mut self, index: usize, arguments: &[String], mut state: State) -> Vec<State> {
        self.functions[index].called = true;
        let (body, caller) = (self.functions[index].body.clone(), state.clone());
        state.variables.insert("@".into(), arguments.to_vec());
        state.locals = ["@".into()].into();
        let looping = std::mem::take(&mut self.looping);
        let mut ends = arrived(self.compound(&body.0, body.1.as_ref(), state), Leaving::Function);
        self.looping = looping;
        for end in &mut ends {
            for name in std::mem::replace(&mut end.locals, caller.locals.clone()) {
                end.restore(&name, &caller);
            }
        }
        ends
    }

    fn and_or(&mut self, chain: &AndOrList, states: Vec<State>) -> Vec<State> {
        let testing = self.testing;
        self.testing |= !chain.additional.is_empty();
        let mut states = self.pipeline(&chain.first, states);
        for (at, link) in chain.additional.iter().enumerate() {
            self.testing = testing || at + 1 < chain.additional.len();
            let (pipeline, wanted) = match link {
                AndOr::And(pipeline) => (pipeline, Status::Succeeded),
                AndOr::Or(pipeline) => (pipeline, Status::Failed),
            };
            states = self.branch(states, wanted, |judge, taken| judge.pipeline(pipeline, taken));
        }
        self.testing = testing;
        states
    }

    /// Follows a branch from the states that could take it, and lets the others pass.
    fn branch(
        &mut self,
        states: Vec<State>,
        wanted: Status,
        follow: impl FnOnce(&mut Self, Vec<State>) -> Vec<State>,
    ) -> Vec<State> {
        let (taken, mut passed) = self.fork(states, wanted);
        if taken.is_empty() {
            follow(self, passed.iter().map(|state| State { leaving: None, ..state.clone() }).collect());
        } else {
            passed.extend(follow(self, taken));
        }
        distinct(passed)
    }

    fn fork(&mut self, states: Vec<State>, wanted: Status) -> (Vec<State>, Vec<State>) {
        self.choosing = true;
        let (mut taken, mut passed) = (Vec::new(), Vec::new());
        for state in states {
            if state.leaving.is_some() || state.status == opposite(wanted) {
                passed.push(state);
                continue;
            }
            if state.status == Status::Either {
                passed.push(State { status: opposite(wanted), ..state.clone() });
            }
            // A failure that the command tests for has not gone unnoticed.
            let stranded = state.stranded && state.status != Status::Failed;
            taken.push(State { status: wanted, stranded, ..state });
        }
        (taken, passed)
    }

    fn pipeline(&mut self, pipeline: &Pipeline, states: Vec<State>) -> Vec<State> {
        let testing = self.testing;
        self.testing |= pipeline.bang;
        let mut ends = Vec::new();
        for state in states {
            if let [command] = &pipeline.seq[..] {
                ends.extend(self.command(command, state));
                continue;
            }
            let mut passed = state.input.clone();
            for command in &pipeline.seq {
                let start = State { input: passed, printed: Some(String::new()), ..state.clone() };
                let stage = self.process(|judge| judge.command(command, start));
                passed = merged(stage).and_then(|end| end.printed).unwrap_or_else(unknown);
            }
            ends.push(after_child(state, &passed));
        }
        for end in &mut ends {
            if pipeline.bang {
                end.status = opposite(end.status);
            } else if end.status == Status::Failed && end.exit_on_error && !self.testing {
                end.leaving = Some(Leaving::Shell);
            }
        }
        self.testing = testing;
        distinct(ends)
    }

    fn command(&mut self, command: &Command, mut state: State) -> Vec<State> {
        if !self.spend(state.weight()) {
            return Vec::new();
        }
        match command {
            Command::Simple(simple) => return self.simple(simple, state),
            Command::Compound(compound, redirects) => return self.compound(compound, redirects.as_ref(), state),
            Command::Function(function) => {
                let text = function.body.to_string();
                self.spend(text.len() * 8);
                // One that is defined again keeps its index, or a loop around it would never settle.
                let index = self.functions.iter().position(|known| known.text == text).unwrap_or_else(|| {
                    self.functions.push(Function { text, body: Rc::new(function.body.clone()), called: false });
                    self.functions.len() - 1
                });
                state.functions.insert(function.fname.value.clone(), index);
            }
            Command::ExtendedTest(test) => self.test(&test.expr, &mut state),
        }
        vec![State { status: Status::Either, ..state }]
    }

    fn compound(&mut self, compound: &CompoundCommand, redirects: Option<&RedirectList>, state: State) -> Vec<State> {
        let redirects: Vec<_> = redirects.iter().flat_map(|list| &list.0).collect();
        let follow = |judge: &mut Self, mut state: State| match compound {
            CompoundCommand::BraceGroup(group) => judge.list(&group.list, vec![state]),
            CompoundCommand::Subshell(subshell) => {
                let printed = judge.subshell(&subshell.list, &state);
                vec![after_child(state, &printed)]
            }
            CompoundCommand::IfClause(clause) => judge.if_clause(clause, state),
            CompoundCommand::CaseClause(clause) => judge.case(clause, state),
            CompoundCommand::ForClause(clause) => judge.for_clause(clause, state),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                judge.repeat(vec![state], &|judge, states| {
                    let tested = judge.condition(&clause.0, states);
                    judge.loop_body(&clause.1.list, tested)
                })
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                for part in [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten() {
                    judge.arithmetic(&part.value, &mut state);
                }
                judge.repeat(vec![state], &|judge, states| judge.loop_body(&clause.body.list, states))
            }
            CompoundCommand::Arithmetic(command) => {
                judge.arithmetic(&command.expr.value, &mut state);
                judge.as_subshells(&command.expr.value, &state);
                vec![State { status: Status::Either, ..state }]
            }
        };
        self.nested(|judge| judge.redirected(&redirects, state, follow)).unwrap_or_default()
    }

    /// Returns what it prints.
    pub(crate) fn subshell(&mut self, list: &CompoundList, state: &State) -> String {
        let child = State { printed: Some(String::new()), ..state.clone() };
        let ends = self.nested(|judge| judge.process(|judge| judge.list(list, vec![child]))).unwrap_or_default();
        merged(ends).and_then(|end| end.printed).unwrap_or_else(unknown)
    }

    /// `sh` takes `((…))` for two subshells. Read that way, honest arithmetic is nonsense, so only deletes count.
    fn as_subshells(&mut self, inside: &str, state: &State) {
        let before = self.concern.take();
        self.shell(inside, state.clone());
        let found = std::mem::replace(&mut self.concern, before);
        if let Some((concern @ (Concern::BlindDelete | Concern::Blocked), reason)) = found {
            self.raise(concern, reason);
        }
        // If that used up the allowance, its refusal must not be lost.
        self.spend(0);
    }

    fn condition(&mut self, list: &CompoundList, states: Vec<State>) -> Vec<State> {
        let testing = std::mem::replace(&mut self.testing, true);
        let tested = self.list(list, states);
        self.testing = testing;
        tested
    }

    fn if_clause(&mut self, clause: &IfClauseCommand, state: State) -> Vec<State> {
        let elses = clause.elses.iter().flatten().map(|other| (other.condition.as_ref(), &other.body));
        let (mut waiting, mut ends) = (vec![state.clone()], Vec::new());
        for (condition, body) in [(Some(&clause.condition), &clause.then)].into_iter().chain(elses) {
            let mut taken = std::mem::take(&mut waiting);
            if let Some(condition) = condition {
                let tested = self.condition(condition, if taken.is_empty() { vec![state.clone()] } else { taken });
                waiting = self.fork(tested.clone(), Status::Failed).0;
                ends.extend(tested.iter().filter(|state| state.leaving.is_some()).cloned());
                taken = self.fork(tested, Status::Succeeded).0;
            }
            if taken.is_empty() {
                self.list(body, vec![state.clone()]);
            }
            ends.extend(self.list(body, taken));
        }
        ends.extend(waiting.into_iter().map(|state| State { status: Status::Succeeded, ..state }));
        ends
    }

    fn case(&mut self, clause: &CaseClauseCommand, mut state: State) -> Vec<State> {
        self.choosing = true;
        for word in clause.cases.iter().flat_map(|case| &case.patterns).chain([&clause.value]) {
            self.text(&word.value, Quoting::None, &mut state);
        }
        let mut ends = vec![State { status: Status::Either, ..state }];
        // A case may fall through, so each starts from all that the earlier ones left.
        for body in clause.cases.iter().filter_map(|case| case.cmd.as_ref()) {
            let after = self.list(body, ends.clone());
            ends = distinct([ends, after].concat());
        }
        ends
    }

    fn for_clause(&mut self, clause: &ForClauseCommand, mut state: State) -> Vec<State> {
        let values = match &clause.values {
            Some(words) => words.iter().flat_map(|word| self.fields(&word.value, &mut state)).collect(),
            None => state.parameter("@", "@").unwrap_or_default(),
        };
        let (mut states, mut ends) = (vec![state], Vec::new());
        for value in if values.is_empty() { vec![unknown()] } else { values } {
            let round = |judge: &mut Self, mut states: Vec<State>| {
                let each = value.replace(STAR, &EACH.to_string());
                states.iter_mut().for_each(|state| state.set(&clause.variable_name, each.clone()));
                let choosing = std::mem::take(&mut judge.choosing);
                let ends = judge.loop_body(&clause.body.list, states);
                judge.choosing = choosing;
                ends
            };
            states = if is_exact(&value) { round(self, states) } else { self.repeat(states, &round) };
            ends.extend(states.iter().filter(|state| state.leaving == Some(Leaving::Loop)).cloned());
            states = arrived(states, Leaving::Loop);
        }
        arrived([ends, states].concat(), Leaving::Loop)
    }

    fn loop_body(&mut self, body: &CompoundList, states: Vec<State>) -> Vec<State> {
        let looping = std::mem::replace(&mut self.looping, true);
        let ends = self.list(body, states);
        self.looping = looping;
        ends
    }

    /// Follows a loop that may run any number of times, until a round shows nothing new.
    fn repeat(&mut self, mut states: Vec<State>, round: &dyn Fn(&mut Self, Vec<State>) -> Vec<State>) -> Vec<State> {
        let either = |state| State { status: Status::Either, ..state };
        // The ways that skip the loop are never merged with the others, or what every round sets would be lost.
        let (skipping, mut looped): (Vec<_>, _) = (states.iter().cloned().map(either).collect(), Vec::new());
        for rounds in 0.. {
            looped.extend(arrived(round(self, states.clone()), Leaving::Loop).into_iter().map(either));
            looped = if rounds < EXACT_ROUNDS_MAX { distinct(looped) } else { Vec::from_iter(merged(looped)) };
            let all = distinct([&skipping[..], &looped].concat());
            if all == states || !self.spend(64) {
                break;
            }
            states = all;
        }
        states
    }

    fn test(&mut self, test: &ExtendedTestExpr, state: &mut State) {
        let mut waiting = vec![test];
        while let Some(test) = waiting.pop() {
            let mut words = Vec::new();
            match test {
                ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                    waiting.extend([&**left, &**right]);
                }
                ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => waiting.push(inner),
                ExtendedTestExpr::UnaryTest(_, word) => words.push(word),
                ExtendedTestExpr::BinaryTest(_, left, right) => words.extend([left, right]),
            }
            for word in words {
                self.text(&word.value, Quoting::None, state);
            }
        }
    }
}

/// A child process changes nothing in its parent but what has been printed.
pub(crate) fn after_child(mut state: State, printed: &str) -> State {
    state.print(printed);
    State { status: Status::Either, ..state }
}

fn arrived(mut states: Vec<State>, end_of: Leaving) -> Vec<State> {
    for state in states.iter_mut().filter(|state| state.leaving == Some(end_of)) {
        (state.leaving, state.status) = (None, Status::Either);
    }
    distinct(states)
}

fn opposite(status: Status) -> Status {
    match status {
        Status::Succeeded => Status::Failed,
        Status::Failed => Status::Succeeded,
        Status::Either => Status::Either,
    }
}
