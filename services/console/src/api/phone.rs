//! Phone numbers as people type them. A wrong guess would write to a stranger or erase one, so none is made.

use std::ops::RangeInclusive;

use phonenumber::metadata::DATABASE;
use phonenumber::{Mode, PhoneNumber};
use prusik_conversation::Address;
use prusik_meta_adapter::whatsapp_aliases;
use prusik_workspace::Country;

use crate::error::{Error, Result};
use crate::route::Call;

/// E.164 allows 15 digits, and the shortest numbers in use have 7.
const DIGITS: RangeInclusive<usize> = 7..=15;
const CODE_DIGITS_MAX: usize = 3;
/// From the shortest national numbers to the longest with a prefix for dialling abroad.
const TYPED_DIGITS: RangeInclusive<usize> = 4..=18;
/// Up to this length, digits that start like a country code can as well be some country's number without one.
const NATIONAL_DIGITS_MAX: usize = 11;
/// With the dashes and direction marks that a copied number carries.
const PUNCTUATION: &str = "-.()\u{2011}\u{2013}\u{200e}\u{202a}\u{202c}\u{202d}";

#[derive(Debug, PartialEq)]
enum Unread {
    NotANumber,
    /// It has no country code, and fits no number of `business.country`, if that is set.
    NoCountry,
    /// Each is a number's digits with its country code.
    Ambiguous {
        home: String,
        abroad: String,
    },
}

/// One way to read some digits, which gives them a length that is in use in its country.
struct Reading {
    /// With the country code.
    digits: String,
    number: PhoneNumber,
}

pub(super) fn required_phone(call: &Call, typed: &str) -> Result<Address> {
    let country = country(call);
    read(typed, country).map(address).map_err(|unread| refusal(unread, country))
}

/// Every name under which a typed contact may be known.
pub(super) fn contact_names(call: &Call, typed: &str) -> Result<Vec<String>> {
    let country = country(call);
    names(typed.trim(), country).map_err(|unread| refusal(unread, country))
}

/// Likewise for a list, which changes nothing and shows whom it found. There, bare digits can be WhatsApp's id.
pub(super) fn searched_names(call: &Call, typed: Option<&str>) -> Result<Vec<String>> {
    let Some(typed) = typed.map(str::trim).filter(|typed| !typed.is_empty()) else { return Ok(Vec::new()) };
    let country = country(call);
    match names(typed, country) {
        Err(Unread::NoCountry) if is_bare(typed) => Ok(vec![alias(typed)]),
        names => names.map_err(|unread| refusal(unread, country)),
    }
}

fn country(call: &Call) -> Option<Country> {
    call.console.workspace()?.business.country
}

fn refusal(unread: Unread, country: Option<Country>) -> Error {
    const REMEDY: &str = "Write it with + and its country code, as in +44 7700 900123";
    Error::bad_request(match (unread, country) {
        (Unread::NotANumber, _) => format!("that is not a phone number. {REMEDY}"),
        (Unread::NoCountry, None) => {
            format!("that number's country is not known. {REMEDY}, or set `business.country` in the live manifest")
        }
        (Unread::NoCountry, Some(country)) => {
            format!("that is not a phone number in {}, which is `business.country`. {REMEDY}", country.as_ref())
        }
        (Unread::Ambiguous { home, abroad }, _) => {
            format!("that number can be +{home} or +{abroad}. Write the one that you mean, with its +")
        }
    })
}

fn names(typed: &str, country: Option<Country>) -> std::result::Result<Vec<String>, Unread> {
    // Digits that are no country's number cannot be a WhatsApp contact's, but can be an id on another channel.
    let is_id = || is_bare(typed) && with_its_code(typed).is_none();
    match read(typed, country) {
        Ok(digits) => Ok([alias(&digits)].into_iter().chain(is_id().then(|| typed.to_owned())).collect()),
        Err(unread) if unread == Unread::NotANumber || is_id() => Ok(vec![typed.to_owned()]),
        Err(unread) => Err(unread),
    }
}

/// The digits with the country code.
fn read(typed: &str, country: Option<Country>) -> std::result::Result<String, Unread> {
    let (start, rest) = typed.split_at(typed.find(|c: char| c.is_ascii_digit()).unwrap_or_default());
    let is_filler = |c: char| c.is_whitespace() || PUNCTUATION.contains(c);
    let digits = groups(&rest.replace("(0)", " ")).concat();
    if !start.chars().all(|c| c == '+' || is_filler(c))
        || !rest.chars().all(|c| c.is_ascii_digit() || is_filler(c))
        || !TYPED_DIGITS.contains(&digits.len())
    {
        return Err(Unread::NotANumber);
    }
    if let Some(digits) = digits.strip_prefix("00").or(start.contains('+').then_some(&digits)) {
        return international(digits).ok_or(Unread::NotANumber);
    }

    let home = country.and_then(|country| in_country(&digits, country));
    // Brackets mark an area code, and a country code is set apart from what follows if anything is.
    let (typed, is_long) = (groups(rest), digits.len() > NATIONAL_DIGITS_MAX);
    let abroad = with_its_code(&digits).filter(|abroad| {
        typed.len() == 1 || (!start.contains('(') && typed[0] == abroad.number.code().value().to_string())
    });
    match (home, abroad) {
        (None, None) => Err(Unread::NoCountry),
        (Some(home), None) => Ok(home.digits),
        (None, Some(abroad)) => {
            let is_sure = is_long || is_north_american(&digits) || (country.is_some() && abroad.number.is_valid());
            if is_sure { Ok(abroad.digits) } else { Err(Unread::NoCountry) }
        }
        (Some(home), Some(abroad)) if alias(&home.digits) == alias(&abroad.digits) => Ok(abroad.digits),
        (Some(home), Some(abroad)) => {
            let as_at_home = typed.len() > 1 && typed == groups(&home.number.format().mode(Mode::National).to_string());
            match (home.number.is_valid(), abroad.number.is_valid()) {
                (true, valid_abroad) if as_at_home || (!valid_abroad && !is_long) => Ok(home.digits),
                (false, true) if is_long => Ok(abroad.digits),
                _ => Err(Unread::Ambiguous { home: home.digits, abroad: abroad.digits }),
            }
        }
    }
}

/// As typed, since a test number or a range that is newer than the library is a number too.
/// Only a 0 that is dialled at home and not from abroad is dropped, as in +44 07700 900123.
fn international(digits: &str) -> Option<String> {
    let shorter = (1..=CODE_DIGITS_MAX).find_map(|length| {
        let (code, rest) = digits.split_at_checked(length).filter(|(_, rest)| rest.starts_with('0'))?;
        let regions = DATABASE.by_code(&code.parse().ok()?)?;
        let region = regions.into_iter().find(|region| region.national_prefix() == Some("0"))?;
        Some(in_country(rest, region.id().parse().ok()?)?.digits)
    });
    shorter.or_else(|| (DIGITS.contains(&digits.len()) && !digits.starts_with('0')).then(|| digits.to_owned()))
}

/// Digits that start with a country code. WhatsApp's forms of Mexican and Argentine mobiles are kept as they are.
fn with_its_code(digits: &str) -> Option<Reading> {
    let exact = |digits: &str| reading(None, digits).filter(|reading| reading.digits == digits);
    exact(&alias(digits)).or_else(|| exact(digits)).map(|reading| Reading { digits: digits.to_owned(), ..reading })
}

/// The code is put in front here, because the library would take an area code that equals it for the code itself.
fn in_country(digits: &str, country: Country) -> Option<Reading> {
    reading(Some(country), &format!("{}{digits}", DATABASE.by_id(country.as_ref())?.country_code()))
}

fn reading(country: Option<Country>, digits: &str) -> Option<Reading> {
    let number = phonenumber::parse(country, format!("+{digits}")).ok()?;
    let (code, national) = (number.code().value(), number.national().to_string());
    let regions = DATABASE.by_code(&code)?;
    let kinds = regions.iter().flat_map(|region| [region.descriptors().mobile(), region.descriptors().fixed_line()]);
    let fits =
        kinds.flatten().flat_map(|kind| kind.possible_length()).any(|length| usize::from(*length) == national.len());
    fits.then(|| Reading { digits: format!("{code}{national}"), number })
}

/// 1 and an area code, which is how these numbers are also written at home. No area code there has 9 in the middle,
/// where a Brazilian mobile from areas 11 to 19 has it.
fn is_north_american(digits: &str) -> bool {
    matches!(digits.as_bytes(), [b'1', b'2'..=b'9', b'0'..=b'8', ..])
}

/// Whether it could be a channel's id. One with a leading zero is a number as it is dialled within a country.
fn is_bare(typed: &str) -> bool {
    !typed.starts_with('0') && typed.bytes().all(|byte| byte.is_ascii_digit())
}

fn groups(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty()).map(String::from).collect()
}

fn address(digits: String) -> Address {
    Address { user_id: None, phone: Some(digits) }
}

fn alias(digits: &str) -> String {
    whatsapp_aliases(&address(digits.to_owned())).concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn within(country: &str, typed: &str) -> std::result::Result<String, Unread> {
        read(typed, country.parse().ok())
    }

    #[test]
    fn a_number_with_a_plus_or_two_zeros_is_international_anywhere() {
        for (typed, digits) in [
            ("+44 7700 900123", "447700900123"),
            ("0044 (0)7700-900123", "447700900123"),
            ("(+44) 07700 900123", "447700900123"),
            ("\u{202a}+55 51 98555\u{2011}0106\u{202c}", "5551985550106"),
            ("+55 31 8888-0000", "553188880000"),
            ("+51 985 550 106", "51985550106"),
            ("+52 1 55 0000 1111", "5215500001111"),
            ("+54 9 11 0000-2222", "5491100002222"),
            ("+39 06 6982 0000", "390669820000"),
            ("+1 555 010 0123", "15550100123"),
            ("+7 812 123 4567", "78121234567"),
        ] {
            for country in ["", "BR", "US", "GB"] {
                assert_eq!(within(country, typed).as_deref(), Ok(digits), "{typed} in {country}");
            }
        }
    }

    #[test]
    fn a_national_number_is_read_with_the_country_and_refused_without() {
        for (country, typed, digits) in [
            ("BR", "(51) 98555-0106", "5551985550106"),
            ("BR", "51 98555-0106", "5551985550106"),
            ("BR", "051 98555 0106", "5551985550106"),
            ("BR", "(55) 99123-4567", "5555991234567"),
            ("BR", "11987654321", "5511987654321"),
            ("BR", "(31) 8888-0000", "553188880000"),
            ("GB", "07700 900123", "447700900123"),
            ("US", "(415) 555-0123", "14155550123"),
            ("US", "4155550123", "14155550123"),
            ("MX", "55 1234 5678", "525512345678"),
            ("AR", "011 15-2345-6789", "5491123456789"),
            ("IN", "91234 56789", "919123456789"),
            ("ES", "612 34 56 78", "34612345678"),
            ("IT", "06 6982 0000", "390669820000"),
            ("NO", "412 34 567", "4741234567"),
        ] {
            assert_eq!(within(country, typed).as_deref(), Ok(digits), "{typed}");
            assert_eq!(within("", typed), Err(Unread::NoCountry), "{typed}");
        }
    }

    #[test]
    fn digits_with_no_plus_are_international_only_when_nothing_else_fits() {
        for typed in ["5551985550106", "55 51 98555-0106", "447700900123", "553188880000", "5215500001111"] {
            for country in ["", "BR", "MX", "US"] {
                assert_eq!(within(country, typed), Ok(groups(typed).concat()), "{typed} in {country}");
            }
        }
        for (country, typed) in [("", "14155550123"), ("US", "14155550123"), ("ES", "34612345678")] {
            assert_eq!(within(country, typed).as_deref(), Ok(typed));
        }
        for typed in ["51985550106", "51 985 550 106"] {
            let (home, abroad) = ("5551985550106".into(), "51985550106".into());
            assert_eq!(within("BR", typed), Err(Unread::Ambiguous { home, abroad }));
            assert_eq!(within("", typed), Err(Unread::NoCountry));
        }
        for mistyped in ["(51) 98555-01066", "(44) 99876-54321", "98555-0106"] {
            assert_eq!(within("BR", mistyped), Err(Unread::NoCountry), "{mistyped}");
        }
    }

    #[test]
    fn a_contact_is_found_by_one_number_or_by_an_id_that_is_no_number() {
        let found = |typed| names(typed, Some(Country::BR));
        assert_eq!(found("(31) 8888-0000"), Ok(vec!["5531988880000".into()]));
        assert_eq!(found("19987654321"), Ok(vec!["5519987654321".into()]));
        assert_eq!(names("07700900456", None), Err(Unread::NoCountry));
        assert!(found("51985550106").is_err());
        for id in ["9100000000123", "17841400000000001", "p519d2b785dd1577f", "BR.1234567890", "12345", "+", "1+234567"]
        {
            assert_eq!(found(id), Ok(vec![id.into()]));
        }
    }

    #[test]
    fn each_countrys_own_example_is_read_as_itself() {
        let mut refused = Vec::new();
        for region in DATABASE.iter() {
            let example = region.descriptors().mobile().and_then(|mobile| mobile.example());
            let (Ok(country), Some(example)) = (region.id().parse(), example) else { continue };
            let digits = format!("{}{example}", region.country_code());
            let number = phonenumber::parse(None, format!("+{digits}")).unwrap();
            let national = number.format().mode(Mode::National).to_string();
            assert_eq!(read(&format!("+{digits}"), Some(country)).as_ref(), Ok(&digits));
            for typed in [&national, &groups(&national).concat(), &digits] {
                match read(typed, Some(country)) {
                    Ok(read) => assert_eq!(alias(&read), alias(&digits), "{typed} in {country:?}"),
                    Err(_) => refused.extend((*typed == national).then_some(country)),
                }
            }
        }
        assert!(refused.is_empty(), "{refused:?}");
    }
}
