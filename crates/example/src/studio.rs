//! The studio's records and rules. Dates count from today, so the sample never goes stale.

use std::collections::HashMap;

use axum::http::StatusCode;
use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use crate::SUBJECT;

const SEATS: usize = 6;
const REFUND_PENCE_MAX: u32 = 3000;

/// A failure has a real status: inside a 200, the model would take it for success.
pub(crate) struct Refusal(pub StatusCode, pub &'static str);

struct Class {
    title: &'static str,
    craft: &'static str,
    /// Days from the next Tuesday.
    day: i64,
    time: &'static str,
    price_pence: u32,
}

static CLASSES: [Class; 4] = [
    Class { title: "First throw", craft: "wheel", day: -25, time: "18:30", price_pence: 5500 },
    Class { title: "Mugs and handles", craft: "wheel", day: 1, time: "18:30", price_pence: 5500 },
    Class { title: "Slab-built planters", craft: "hand-building", day: 4, time: "10:30", price_pence: 4200 },
    Class { title: "Layering glazes", craft: "glazing", day: 5, time: "14:00", price_pence: 3500 },
];

struct Booking {
    reference: &'static str,
    customer: &'static str,
    email: &'static str,
    class: &'static Class,
    cancelled: bool,
    refunded_pence: u32,
}

pub(crate) struct Studio {
    bookings: Vec<Booking>,
    /// The answer to each write that was done, by its call id.
    done: HashMap<String, Value>,
}

impl Studio {
    pub fn sample() -> Self {
        let booking = |reference, customer, email, class: usize| Booking {
            reference,
            customer,
            email,
            class: &CLASSES[class],
            cancelled: false,
            refunded_pence: 0,
        };
        let bookings = vec![
            booking("OL-1017", SUBJECT, "maya@example.com", 0),
            booking("OL-1042", SUBJECT, "maya@example.com", 1),
            booking("OL-1043", "customer-23", "tom@example.com", 1),
            booking("OL-1051", "customer-23", "tom@example.com", 2),
        ];
        Self { bookings, done: HashMap::new() }
    }

    pub fn classes(&self, craft: Option<&str>) -> Value {
        let wanted = CLASSES.iter().filter(|class| class.day >= 0 && craft.is_none_or(|craft| craft == class.craft));
        let classes = wanted.map(|class| {
            let taken = self.bookings.iter().filter(|booking| !booking.cancelled && booking.class.title == class.title);
            json!({
                "class": class.title,
                "starts": class.starts(),
                "price": pounds(class.price_pence),
                "free_seats": SEATS - taken.count(),
                "book": format!("https://ochre-lane.example/book/{}", class.craft),
            })
        });
        json!({"classes": classes.collect::<Vec<_>>()})
    }

    pub fn piece(&self, ticket: &str) -> Result<Value, Refusal> {
        let (piece, stage, day, note) = match ticket {
            "K-204" => ("Speckled mug", "fired and ready to collect", -8, "Table 3. Foot ground by hand."),
            "K-205" => ("Blue bowl", "cracked in the glaze firing", -8, "Base too thick."),
            "K-231" => ("Tall vase", "waiting for its glaze firing", 9, "Top of the next load."),
            _ => return Err(Refusal(StatusCode::NOT_FOUND, "No piece has that ticket.")),
        };
        Ok(json!({"piece": piece, "stage": stage, "collect_from": date(day), "shelf_note": note}))
    }

    pub fn bookings_of(&self, customer: &str) -> Value {
        let own = self.bookings.iter().filter(|booking| booking.customer == customer);
        json!({"bookings": own.map(Booking::view).collect::<Vec<_>>()})
    }

    /// A repeated call gets the first one's answer, and changes nothing.
    pub fn once(
        &mut self,
        key: &str,
        write: impl FnOnce(&mut Self) -> Result<Value, Refusal>,
    ) -> Result<Value, Refusal> {
        if let Some(answer) = self.done.get(key) {
            return Ok(answer.clone());
        }
        let answer = write(self)?;
        self.done.insert(key.to_owned(), answer.clone());
        Ok(answer)
    }

    pub fn cancel(&mut self, reference: &str, email: &str) -> Result<Value, Refusal> {
        let booking = self.owned(reference, email)?;
        if booking.cancelled {
            return Err(Refusal(StatusCode::CONFLICT, "That booking is already cancelled."));
        }
        if booking.class.day < 0 {
            return Err(Refusal(StatusCode::CONFLICT, "That class has already taken place."));
        }
        booking.cancelled = true;
        Ok(booking.view())
    }

    pub fn refund(&mut self, reference: &str, email: &str, pence: u32) -> Result<Value, Refusal> {
        let booking = self.owned(reference, email)?;
        if booking.class.day >= 0 {
            return Err(Refusal(StatusCode::CONFLICT, "That class has not taken place yet."));
        }
        // The tool's rule sees one conversation; only the backend knows the total of all.
        if !(1..=REFUND_PENCE_MAX - booking.refunded_pence).contains(&pence) {
            return Err(Refusal(StatusCode::CONFLICT, "Refunds for breakage come to at most £30 a booking."));
        }
        booking.refunded_pence += pence;
        Ok(json!({"reference": booking.reference, "refunded": pounds(pence)}))
    }

    /// A wrong address gets the same answer as a wrong reference, so neither can be guessed alone.
    fn owned(&mut self, reference: &str, email: &str) -> Result<&mut Booking, Refusal> {
        let mut bookings = self.bookings.iter_mut();
        let found =
            bookings.find(|booking| booking.reference == reference && booking.email.eq_ignore_ascii_case(email));
        found.ok_or(Refusal(StatusCode::NOT_FOUND, "No booking has that reference and e-mail address."))
    }
}

impl Class {
    fn starts(&self) -> String {
        format!("{} at {}", date(self.day), self.time)
    }
}

impl Booking {
    fn view(&self) -> Value {
        let status = match self {
            Self { cancelled: true, .. } => "cancelled",
            Self { class, .. } if class.day < 0 => "attended",
            _ => "booked",
        };
        json!({"reference": self.reference, "class": self.class.title, "starts": self.class.starts(), "status": status})
    }
}

/// `day` counts from the next Tuesday, so that a class keeps its weekday.
fn date(day: i64) -> String {
    let today = jiff::tz::TimeZone::UTC.to_datetime(Timestamp::now()).date();
    let tuesday = today.nth_weekday(1, jiff::civil::Weekday::Tuesday).unwrap_or(today);
    tuesday.saturating_add(day.days()).strftime("%A %-d %B").to_string()
}

fn pounds(pence: u32) -> String {
    format!("£{}.{:02}", pence / 100, pence % 100)
}
