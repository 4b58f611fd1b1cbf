//! What a field's name says about it.

const SECRETS: &str = "token tokens secret secrets password passwords passwd pwd passphrase passcode credential \
    credentials apikey apikeys jwt otp totp cvv cvc pin salt cookie bearer authorization mnemonic senha contrasena";
/// Each is a credential with `key` or `keys` after it.
const KEYS: &str = "api access private signing encryption auth master session client license admin app service webhook";
const PAIRS: [[&str; 2]; 6] = [
    ["session", "id"],
    ["recovery", "codes"],
    ["backup", "codes"],
    ["reset", "code"],
    ["card", "number"],
    ["connection", "string"],
];
/// A token beside one of these only says where a list goes on.
const PAGING: &str = "page next previous prev continuation cursor pagination sync";
/// As a last word, these say something about a credential.
const ABOUT: &str = "type at count expires expiry name enabled required";

/// In lower case: `customerId`, `customer-id` and `CUSTOMER_ID` give the same two.
pub fn words(name: &str) -> Vec<String> {
    let letters = Vec::from_iter(deunicode::deunicode(name).chars());
    let mut spaced = String::new();
    for (index, letter) in letters.iter().enumerate() {
        let (before, after) = (index.checked_sub(1).map(|index| letters[index]), letters.get(index + 1));
        let follows_lower = before.is_some_and(|it| it.is_ascii_lowercase() || it.is_ascii_digit());
        let ends_capitals =
            before.is_some_and(|it| it.is_ascii_uppercase()) && after.is_some_and(char::is_ascii_lowercase);
        spaced.extend((letter.is_ascii_uppercase() && (follows_lower || ends_capitals)).then_some(' '));
        spaced.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(String::from).collect()
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

pub fn is_credential(name: &str) -> bool {
    let words = words(name);
    let has = |list: &str| words.iter().any(|word| is_among(word, list));
    let has_pair = words.windows(2).any(|pair| {
        (is_among(&pair[0], KEYS) && is_among(&pair[1], "key keys")) || PAIRS.iter().any(|known| pair == known)
    });
    let last = words.last().map_or("", String::as_str);
    let is_paging = has(PAGING) && last == "token";
    (has(SECRETS) || has_pair) && !is_paging && !is_among(last, ABOUT)
}
