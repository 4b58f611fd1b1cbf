//! Gives a running expression the facts that it asks for, and remembers which those were.

use std::fmt;
use std::sync::OnceLock;

use cel::ExecutionError;
use cel::common::traits::Indexer;
use cel::common::types::{CelBool, CelInt, CelList, CelNull, CelString, DYN_TYPE, Type};
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use jiff::Timestamp;
use serde_json::Value;

use crate::operators::Scope;
use crate::said::{holds_words, spellings};
use crate::values::{Boxed, decimal, from_json, kind, map, text, time, to_json};
use crate::{Facts, Fault, PastCall, Path, Step, ValueRead};

pub(crate) const READER: &str = "@reader";
pub(crate) const SCOPE: &str = "@scope";
const VALUE_CHARS_MAX: usize = 300;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Read {
    Value(Path),
    Has(Path),
    Said,
    /// With the tool's name.
    Returned(String),
}

pub(crate) struct Reader<'a> {
    pub facts: &'a Facts<'a>,
    reads: &'a [Read],
    /// For each read that has been made.
    found: Vec<OnceLock<Result<Boxed, Fault>>>,
    scope: Scope,
}

impl<'a> Reader<'a> {
    pub fn new(reads: &'a [Read], facts: &'a Facts<'a>) -> Self {
        Self { facts, reads, found: reads.iter().map(|_| OnceLock::new()).collect(), scope: Scope::new(facts.zone) }
    }

    pub fn values_read(&self) -> Vec<ValueRead> {
        let read = self.reads.iter().zip(&self.found).filter_map(|(read, found)| {
            let name = match read {
                Read::Value(path) => path.to_string(),
                Read::Has(path) => format!("has({path})"),
                Read::Returned(tool) => format!("data of {tool}"),
                Read::Said => return None,
            };
            Some(ValueRead { name, value: clipped(to_json(found.get()?.as_ref().ok()?.as_ref()).to_string()) })
        });
        let sums = self.scope.sums.lock().map(|sums| sums.clone()).unwrap_or_default();
        read.chain(sums.iter().map(|sum| ValueRead { name: "sum".into(), value: sum.to_string() })).collect()
    }

    /// If the error is that of a read.
    pub fn fault_of(&self, error: &ExecutionError) -> Option<Fault> {
        let ExecutionError::FunctionError { function, message } = error else { return None };
        let number: usize = message.parse().ok().filter(|_| function == READER)?;
        self.found.get(number)?.get()?.as_ref().err().cloned()
    }

    fn make(&self, read: &Read) -> Result<Boxed, Fault> {
        match read {
            Read::Value(path) => self.value(path),
            Read::Has(path) => {
                // A read that was never made says nothing of its fields.
                self.facts.given(&path.root).transpose()?;
                match self.value(path) {
                    Err(Fault::Missing(_)) => Ok(Box::new(CelBool::from(false))),
                    found => Ok(Box::new(CelBool::from(kind(found?.as_ref()) != "null"))),
                }
            }
            Read::Said => Ok(Box::new(CelNull)),
            Read::Returned(tool) => {
                let data = self.facts.calls_of(tool)?.into_iter().map(|call| parsed(&call.data));
                Ok(Box::new(CelList::from(Vec::from_iter(data))))
            }
        }
    }

    fn value(&self, path: &Path) -> Result<Boxed, Fault> {
        let facts = self.facts;
        let missing = || Fault::Missing(path.to_string());
        let within = |root: &Value| {
            let field = |value, step: &Step| if let Step::Field(name) = step { Value::get(value, name) } else { None };
            path.steps.iter().try_fold(root, field).map(from_json).ok_or_else(missing)
        };
        let at = |at: i64| Timestamp::from_millisecond(at).unwrap_or_default();
        match (&*path.root, &path.steps[..]) {
            ("args", _) => within(facts.args),
            ("visitor", _) => within(&serde_json::json!(facts.visitor)),
            ("now", []) => Ok(time(at(facts.now), facts.zone)),
            ("today", []) => Ok(Box::new(CelString::from(facts.zone.to_datetime(at(facts.now)).date().to_string()))),
            ("calls", [Step::Field(tool)]) => {
                let call = |call: &PastCall| {
                    map([
                        ("args", parsed(&call.args)),
                        ("data", parsed(&call.data)),
                        ("at", time(at(call.at), facts.zone)),
                    ])
                };
                Ok(Box::new(CelList::from(Vec::from_iter(facts.calls_of(tool)?.into_iter().map(call)))))
            }
            (name, _) => within(facts.given(name).ok_or_else(missing)??),
        }
    }

    fn said(&self, wanted: &dyn Val) -> Result<bool, ExecutionError> {
        let spellings = match (text(wanted), decimal(wanted)) {
            (Some(text), _) => vec![text.to_owned()],
            (_, Some(number)) => spellings(number),
            _ => {
                let message = format!("said() takes text, and got {}", kind(wanted));
                return Err(ExecutionError::function_error("@", message));
            }
        };
        self.scope.spend_bytes(self.facts.said.iter().map(|message| message.len() * spellings.len()).sum())?;
        Ok(self.facts.said.iter().any(|message| spellings.iter().any(|words| holds_words(message, words))))
    }

    fn holds(&self, data: &dyn Val, wanted: &dyn Val) -> Result<bool, ExecutionError> {
        let items = data.downcast_ref::<CelList>().into_iter().flat_map(|list| list.inner());
        let map = data.downcast_ref::<cel::common::types::CelMap>();
        // With no early end, since the order of a map must not decide what is spent.
        let mut found = false;
        for inner in items.chain(map.into_iter().flat_map(|map| map.inner().values())) {
            self.scope.spend(1)?;
            found |= self.holds(inner.as_ref(), wanted)? || (kind(wanted) != "null" && inner.equals(wanted));
        }
        Ok(found)
    }
}

fn parsed(json: &str) -> Boxed {
    from_json(&serde_json::from_str(json).unwrap_or_default())
}

fn clipped(mut text: String) -> String {
    if let Some((end, _)) = text.char_indices().nth(VALUE_CHARS_MAX) {
        text.replace_range(end.., "…");
    }
    text
}

impl Indexer for Reader<'_> {
    /// The index is the read's number, or a list of that and an argument.
    fn get<'b, 'v>(&'b self, index: &dyn Val) -> Result<CowVal<'b, 'v>, ExecutionError>
    where
        Self: 'v,
    {
        let (number, argument) = match index.downcast_ref::<CelList>().map(CelList::inner) {
            Some([number, argument]) => (number.downcast_ref::<CelInt>(), Some(argument.as_ref())),
            _ => (index.downcast_ref::<CelInt>(), None),
        };
        let number = number.map_or(usize::MAX, |number| *number.inner() as usize);
        let failed = || ExecutionError::function_error(READER, number);
        let (read, found) = self.reads.get(number).zip(self.found.get(number)).ok_or_else(failed)?;
        let found = found.get_or_init(|| self.make(read)).as_ref().map_err(|_| failed())?.as_ref();
        Ok(match argument {
            Some(wanted) if *read == Read::Said => CowVal::owned(CelBool::from(self.said(wanted)?)),
            Some(wanted) => CowVal::owned(CelBool::from(self.holds(found, wanted)?)),
            None => CowVal::Borrowed(found),
        })
    }

    fn steal<'v>(self: Box<Self>, index: &dyn Val) -> Result<Box<dyn Val + 'v>, ExecutionError>
    where
        Self: 'v,
    {
        self.get(index).map(CowVal::into_owned)
    }
}

impl Val for Reader<'_> {
    fn get_type(&self) -> &Type {
        &DYN_TYPE
    }

    fn cel_type() -> &'static Type {
        &DYN_TYPE
    }

    fn as_indexer<'b, 'v>(&'b self) -> Option<&'b (dyn Indexer + 'v)>
    where
        Self: 'v,
    {
        Some(self)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v>
    where
        Self: 'v,
    {
        Box::new(Self::new(self.reads, self.facts))
    }
}

impl VariableResolver for Reader<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        match name {
            READER => Some(CowVal::Borrowed(self)),
            SCOPE => Some(CowVal::Borrowed(&self.scope)),
            _ => None,
        }
    }
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(READER)
    }
}
