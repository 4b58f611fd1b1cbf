//! The names under which one WhatsApp user is known.

use prusik_conversation::Address;

/// The business-scoped id, then the phone in the one form that all its spellings share. Whoever writes to a number
/// first uses this too, so that the answer finds the same contact. It is for matching only: sends use the address.
pub fn whatsapp_aliases(address: &Address) -> Vec<String> {
    address.user_id.iter().cloned().chain(address.phone.as_deref().map(canonical_phone)).collect()
}

fn canonical_phone(phone: &str) -> String {
    let mut digits: String = phone.chars().filter(char::is_ascii_digit).collect();
    match (digits.len(), digits.as_bytes()) {
        // A Brazilian mobile without its ninth digit. Landlines start with 2 to 5, and never gained one.
        (12, [b'5', b'5', _, _, b'6'..=b'9', ..]) => digits.insert(4, '9'),
        // Mexico's 1 and Argentina's 9 mark a mobile, and are no part of the number.
        (13, [b'5', b'2', b'1', ..] | [b'5', b'4', b'9', ..]) => digits.replace_range(2..3, ""),
        _ => {}
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::canonical_phone;

    #[test]
    fn spellings_of_one_number_meet() {
        for (one, other) in [
            ("553188880000", "5531988880000"),
            ("5215500001111", "525500001111"),
            ("5491100002222", "541100002222"),
            ("+44 7700 900123", "447700900123"),
        ] {
            assert_eq!(canonical_phone(one), canonical_phone(other));
        }
    }

    #[test]
    fn a_brazilian_landline_is_not_the_mobile_that_ends_like_it() {
        assert_ne!(canonical_phone("551133330000"), canonical_phone("5511933330000"));
    }
}
