//! Arithmetic that is exact for money, and comparisons that fail on values of different kinds.
//!
//! In standard CEL `1 + 1.5` is an error, `5 / 2` is 2, and `null != "shipped"` holds.

use std::any::Any;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use cel::common::functions::Function;
use cel::common::types::{CelBool, CelInt, CelList, CelMap, CelString, CelTimestamp, DYN_TYPE, Type};
use cel::common::value::{CowVal, StaticVal, Val};
use cel::{Env, ExecutionError, extensions};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use rust_decimal::Decimal;

use crate::values::{decimal, from_decimal, key_text, kind, parse_time, text, time};

/// Of all the loops of one expression together.
pub const ITERATIONS_MAX: u64 = 10_000;
/// Values that are built or searched. Text counts once for each `BYTES_PER_WEIGHT`.
const WEIGHT_MAX: u64 = 500_000;
const BYTES_PER_WEIGHT: usize = 32;
/// A pattern is compiled each time that it is used.
const PATTERN_WEIGHT: u64 = 500;
const SUMS_SHOWN_MAX: usize = 4;

type Args<'b, 'v> = Vec<CowVal<'b, 'v>>;
type Outcome<'b, 'v> = Result<CowVal<'b, 'v>, ExecutionError>;

pub(crate) static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    let functions: [(&str, usize, Function); 13] = [
        ("@calculate", 4, calculate),
        ("@order", 3, order),
        ("@equal", 5, equal),
        ("@among", 5, among),
        ("@has", 2, has),
        ("@otherwise", 2, otherwise),
        ("@span", 1, span),
        ("@sum", 2, sum),
        ("@timestamp", 2, timestamp),
        ("@local", 2, local),
        ("@range", 2, range),
        ("@weigh", 2, weigh),
        ("@searched", 2, searched),
    ];
    let added = functions.map(|(name, count, function)| {
        env.add_overload(name, name, Vec::from_iter((0..count).map(|_| DYN_TYPE)), function)
    });
    let extended = [extensions::strings(&mut env), extensions::bindings(&mut env)];
    debug_assert!(added.iter().chain(&extended).all(Result::is_ok));
    Arc::new(env)
});

/// What one evaluation has used. It is the first argument of the functions here.
#[derive(Debug)]
pub(crate) struct Scope {
    zone: TimeZone,
    weight: AtomicU64,
    iterations: AtomicU64,
    pub sums: Mutex<Vec<Decimal>>,
}

impl Scope {
    pub fn new(zone: &TimeZone) -> Self {
        Self { zone: zone.clone(), weight: 0.into(), iterations: 0.into(), sums: Mutex::default() }
    }

    pub fn spend(&self, weight: u64) -> Result<(), ExecutionError> {
        within(&self.weight, weight, WEIGHT_MAX)
    }

    pub fn spend_bytes(&self, bytes: usize) -> Result<(), ExecutionError> {
        self.spend((bytes / BYTES_PER_WEIGHT) as u64)
    }

    /// Text that stands beside a time is read as one.
    fn beside<'b, 'v>(&self, value: &'b (dyn Val + 'v), other: &dyn Val) -> Outcome<'b, 'v> {
        match text(value).filter(|_| matches!(kind(other), "a time" | "a duration")) {
            Some(written) => Ok(time(parse_time(written, &self.zone).map_err(failure)?, &self.zone).into()),
            None => Ok(CowVal::Borrowed(value)),
        }
    }
}

impl StaticVal for Scope {}

impl Val for Scope {
    fn get_type(&self) -> &Type {
        &DYN_TYPE
    }

    fn cel_type() -> &'static Type {
        &DYN_TYPE
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(Self::new(&self.zone))
    }

    fn as_any(&self) -> Option<&dyn Any> {
        Some(self)
    }
}

/// This error is the one that `||` and `&&` do not pass over.
fn within(spent: &AtomicU64, more: u64, limit: u64) -> Result<(), ExecutionError> {
    let is_over = spent.fetch_add(more, Relaxed) + more > limit;
    if is_over { Err(ExecutionError::IterationBudgetExceeded { limit }) } else { Ok(()) }
}

fn weight(value: &dyn Val) -> u64 {
    let items = value.downcast_ref::<CelList>().into_iter().flat_map(|list| list.inner());
    let fields = value.downcast_ref::<CelMap>().into_iter().flat_map(|map| map.inner().values());
    let own = 1 + text(value).map_or(0, |text| text.len() / BYTES_PER_WEIGHT) as u64;
    own + items.chain(fields).map(|inner| weight(inner.as_ref())).sum::<u64>()
}

fn scope<'b>(args: &'b Args<'_, '_>) -> Result<&'b Scope, ExecutionError> {
    args[0].downcast_ref().ok_or_else(|| failure("it has no scope"))
}

fn failure(message: impl ToString) -> ExecutionError {
    ExecutionError::function_error("@", message)
}

fn mismatch(verb: &str, one: &dyn Val, other: &dyn Val) -> ExecutionError {
    let kinds = [kind(one), kind(other)];
    let remedy = match kinds {
        ["null", _] | [_, "null"] => ". Test it first with has() or `!= null`",
        ["text", "a number"] | ["a number", "text"] => ". Convert one with double() or string()",
        _ => "",
    };
    failure(format!("it cannot {verb} {} and {}{remedy}", kinds[0], kinds[1]))
}

fn boolean<'b, 'v>(value: bool) -> Outcome<'b, 'v> {
    Ok(CowVal::owned(CelBool::from(value)))
}

fn is_true(value: &CowVal<'_, '_>) -> bool {
    value.downcast_ref::<CelBool>().is_some_and(|value| *value.inner())
}

fn calculate<'b, 'v>(args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    let (scope, sign) = (scope(&args)?, text(&*args[3]).unwrap_or_default());
    if let Some((one, other)) = decimal(&*args[1]).zip(decimal(&*args[2])) {
        let result = match sign {
            "+" => one.checked_add(other),
            "-" => one.checked_sub(other),
            "*" => one.checked_mul(other),
            "/" => one.checked_div(other),
            _ => one.checked_rem(other),
        };
        return Ok(from_decimal(result.ok_or_else(|| failure(format!("{one} {sign} {other} has no value")))?).into());
    }
    if is_amount(&*args[1]) && is_amount(&*args[2]) {
        return Err(failure(format!("it cannot use `{sign}` on numbers that are text. Convert them with double()")));
    }
    scope.spend(weight(&*args[1]) + weight(&*args[2]))?;
    let (one, other) = (scope.beside(&*args[1], &*args[2])?, scope.beside(&*args[2], &*args[1])?);
    let result = match sign {
        "+" => one.as_adder().and_then(|adder| adder.add(&*other).ok()),
        "-" => one.as_subtractor().and_then(|subtractor| subtractor.sub(&*other).ok()),
        _ => None,
    };
    Ok(result.ok_or_else(|| mismatch(&format!("use `{sign}` on"), &*one, &*other))?.into_owned().into())
}

/// Text such as "12.50" or "R$ 1.000,00", whose letters must not be joined or compared in place of its value.
fn is_amount(value: &dyn Val) -> bool {
    let is_part = |c: char| c.is_ascii_digit() || ".,$€£ ".contains(c);
    let written = text(value).map(|written| written.trim_start_matches(['-', 'R']));
    written.is_some_and(|written| written.chars().all(is_part) && written.contains(|c: char| c.is_ascii_digit()))
}

/// Gives -1, 0 or 1.
fn order<'b, 'v>(args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    let scope = scope(&args)?;
    let (one, other) = (scope.beside(&*args[1], &*args[2])?, scope.beside(&*args[2], &*args[1])?);
    // Many backends write money as text, and by its letters "1000" comes before "200".
    let written = |value: &CowVal<'_, '_>| text(&**value)?.parse::<Decimal>().ok();
    let numbers = written(&one).zip(written(&other)).map(|(one, other)| one.cmp(&other));
    if numbers.is_none() && is_amount(&*one) && is_amount(&*other) {
        return Err(failure("it cannot compare amounts that have a comma or a currency sign. Map plain numbers"));
    }
    let order = numbers.or_else(|| one.as_comparer()?.compare(&*other).ok());
    Ok(CowVal::owned(CelInt::from(order.ok_or_else(|| mismatch("compare", &*one, &*other))? as i64)))
}

/// Its last two arguments say which of the values may be null.
fn equal<'b, 'v>(args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    let scope = scope(&args)?;
    scope.spend(weight(&*args[1]))?;
    let (one, other) = (scope.beside(&*args[1], &*args[2])?, scope.beside(&*args[2], &*args[1])?);
    match [kind(&*one), kind(&*other)] {
        ["null", "null"] => Err(mismatch("compare", &*one, &*other)),
        ["null", _] if is_true(&args[3]) => boolean(false),
        [_, "null"] if is_true(&args[4]) => boolean(false),
        [first, second] if first == second => boolean(one.equals(&*other)),
        _ => Err(mismatch("compare", &*one, &*other)),
    }
}

fn among<'b, 'v>(args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    let (wanted, container) = (&*args[1], &*args[2]);
    let items = container.downcast_ref::<CelList>().map_or(&[][..], CelList::inner);
    scope(&args)?.spend(weight(wanted) * (1 + items.len() as u64))?;
    match items.first() {
        _ if kind(wanted) == "null" && is_true(&args[3]) => boolean(false),
        _ if kind(wanted) == "null" => Err(mismatch("use `in` on", wanted, container)),
        Some(first) if items.iter().all(|item| kind(item.as_ref()) != kind(wanted)) => {
            Err(mismatch("compare", wanted, first.as_ref()))
        }
        _ => {
            let found = container.as_container().and_then(|container| container.contains(wanted).ok());
            boolean(found.ok_or_else(|| mismatch("use `in` on", wanted, container))?)
        }
    }
}

/// A field that is null counts as absent, since that is what a mapping gives for one.
fn has<'b, 'v>(args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    let field = args[0].downcast_ref::<CelMap>().and_then(|map| map.as_indexer()?.get(&*args[1]).ok());
    boolean(field.is_some_and(|field| kind(&*field) != "null"))
}

fn otherwise<'b, 'v>(mut args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    Ok(args.swap_remove(usize::from(kind(&*args[0]) == "null")))
}

/// `cel` drops what it cannot read of a duration, so "6months" would be six minutes.
fn span<'b, 'v>(mut args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    let Some(written) = text(&*args[0]) else { return Ok(args.swap_remove(0)) };
    let joined = written.replace(' ', "");
    let mut units = joined.trim_start_matches('-').split(|c: char| c.is_ascii_digit() || c == '.');
    let ends_well = joined == "0" || joined.ends_with(char::is_alphabetic);
    if ends_well && units.all(|unit| ["", "h", "m", "s", "ms", "us", "ns"].contains(&unit)) {
        return Ok(CowVal::owned(CelString::from(joined)));
    }
    Err(failure(format!("{written:?} is not a duration")))
}

fn sum<'b, 'v>(args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    let list = args[1].downcast_ref::<CelList>();
    let mut total = Decimal::ZERO;
    for item in list.ok_or_else(|| failure(format!("sum() takes a list, and got {}", kind(&*args[1]))))?.inner() {
        let number = decimal(item.as_ref());
        let number = number.ok_or_else(|| failure(format!("sum() takes numbers, and got {}", kind(item.as_ref()))))?;
        total = total.checked_add(number).ok_or_else(|| failure("the sum is too large"))?;
    }
    if let Ok(mut sums) = scope(&args)?.sums.lock()
        && sums.len() < SUMS_SHOWN_MAX
    {
        sums.push(total.normalize());
    }
    Ok(from_decimal(total).into())
}

fn timestamp<'b, 'v>(args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    let (zone, value) = (&scope(&args)?.zone, &*args[1]);
    let seconds = value.downcast_ref::<CelInt>().and_then(|seconds| Timestamp::from_second(*seconds.inner()).ok());
    let found = match text(value) {
        Some(written) => Some(parse_time(written, zone).map_err(failure)?),
        None => seconds.or_else(|| instant(value)),
    };
    Ok(time(found.ok_or_else(|| failure(format!("timestamp() cannot read {}", kind(value))))?, zone).into())
}

fn instant(value: &dyn Val) -> Option<Timestamp> {
    Timestamp::from_millisecond(value.downcast_ref::<CelTimestamp>()?.inner().timestamp_millis()).ok()
}

/// A sum of a time and a duration may have crossed a change of the clocks.
fn local<'b, 'v>(mut args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    if kind(&*args[1]) == "a duration" { Ok(args.swap_remove(1)) } else { timestamp(args) }
}

/// A map's keys come sorted, since its own order differs from run to run.
fn range<'b, 'v>(mut args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    let size = args[1].as_sizer().map_or(0, |sizer| *sizer.size().inner());
    within(&scope(&args)?.iterations, size as u64, ITERATIONS_MAX)?;
    scope(&args)?.spend(weight(&*args[1]))?;
    if let Some(map) = args[1].downcast_ref::<CelMap>() {
        let mut keys = Vec::from_iter(map.inner().keys());
        keys.sort_by_cached_key(|key| key_text(key));
        return Ok(CowVal::owned(CelList::from(Vec::from_iter(keys.iter().map(|key| key.inner().clone_as_boxed())))));
    }
    match kind(&*args[1]) {
        "a list" => Ok(args.swap_remove(1)),
        other => Err(failure(format!("it cannot loop over {other}"))),
    }
}

fn weigh<'b, 'v>(mut args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    scope(&args)?.spend(weight(&*args[1]))?;
    Ok(args.swap_remove(1))
}

fn searched<'b, 'v>(mut args: Args<'b, 'v>) -> Outcome<'b, 'v> {
    scope(&args)?.spend(PATTERN_WEIGHT + args[1].downcast_ref::<CelString>().map_or(0, |text| weight(text)))?;
    Ok(args.swap_remove(1))
}
