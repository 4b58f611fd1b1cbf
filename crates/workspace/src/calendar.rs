//! Dates as visitors read them.

use jiff::{Timestamp, tz::TimeZone};

use crate::lines::Language;

pub(crate) fn format_time(unix_ms: i64, zone: &TimeZone, language: Language) -> String {
    let nearest = if unix_ms < 0 { Timestamp::MIN } else { Timestamp::MAX };
    let time = zone.to_datetime(Timestamp::from_millisecond(unix_ms).unwrap_or(nearest));
    let (weekdays, months) = match language {
        Language::English => return time.strftime("%A %-d %B %Y, %H:%M").to_string(),
        Language::Spanish => (
            "lunes martes miércoles jueves viernes sábado domingo",
            "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
        ),
        Language::Portuguese => (
            "segunda-feira terça-feira quarta-feira quinta-feira sexta-feira sábado domingo",
            "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
        ),
    };
    let weekday = weekdays.split(' ').nth(time.weekday().to_monday_zero_offset() as usize).unwrap_or_default();
    let month = months.split(' ').nth(time.month() as usize - 1).unwrap_or_default();
    format!("{weekday}, {} de {month} de {}, {}", time.day(), time.year(), time.strftime("%H:%M"))
}
