//! Numbers and currencies in English, Spanish and Portuguese words, without accents.

/// A word for a number below a thousand.
pub fn small_number(word: &str) -> Option<u64> {
    Some(match word {
        "zero" | "cero" => 0,
        "one" | "un" | "uno" | "una" | "um" | "uma" => 1,
        "two" | "dos" | "dois" | "duas" => 2,
        "three" | "tres" => 3,
        "four" | "cuatro" | "quatro" => 4,
        "five" | "cinco" => 5,
        "six" | "seis" => 6,
        "seven" | "siete" | "sete" => 7,
        "eight" | "ocho" | "oito" => 8,
        "nine" | "nueve" | "nove" => 9,
        "ten" | "diez" | "dez" => 10,
        "eleven" | "once" | "onze" => 11,
        "twelve" | "doce" | "doze" => 12,
        "thirteen" | "trece" | "treze" => 13,
        "fourteen" | "catorce" | "catorze" | "quatorze" => 14,
        "fifteen" | "quince" | "quinze" => 15,
        "sixteen" | "dieciseis" | "dezesseis" | "dezasseis" => 16,
        "seventeen" | "diecisiete" | "dezessete" | "dezassete" => 17,
        "eighteen" | "dieciocho" | "dezoito" => 18,
        "nineteen" | "diecinueve" | "dezenove" | "dezanove" => 19,
        "twenty" | "veinte" | "vinte" => 20,
        "thirty" | "treinta" | "trinta" => 30,
        "forty" | "cuarenta" | "quarenta" => 40,
        "fifty" | "cincuenta" | "cinquenta" => 50,
        "sixty" | "sesenta" | "sessenta" => 60,
        "seventy" | "setenta" => 70,
        "eighty" | "ochenta" | "oitenta" => 80,
        "ninety" | "noventa" => 90,
        "cien" | "ciento" | "cem" | "cento" => 100,
        _ => return compound(word),
    })
}

/// The power of ten that a word multiplies by.
pub fn scale(word: &str) -> Option<u32> {
    Some(match word {
        "hundred" => 2,
        "thousand" | "mil" => 3,
        "million" | "millions" | "millon" | "millones" | "milhao" | "milhoes" => 6,
        "billion" | "billions" | "bilhao" | "bilhoes" => 9,
        _ => return None,
    })
}

/// The power of ten of an abbreviation after digits, as in `2k`.
pub fn short_scale(word: &str) -> Option<u32> {
    Some(match word {
        "k" => 3,
        "m" | "mm" | "mn" | "mi" => 6,
        "b" | "bn" | "bi" => 9,
        _ => return None,
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Currency {
    /// A symbol or code, which stands before or after its number.
    Mark,
    Name,
    Cents,
    /// Also a unit of weight.
    Pounds,
    /// Also an ordinary word ("un peso máximo", "2 real people"), so it counts only after the digit 1.
    Singular,
}

pub fn currency_word(word: &str) -> Option<Currency> {
    Some(match word {
        "usd" | "eur" | "gbp" | "brl" | "mxn" | "ars" | "clp" | "cop" | "uyu" | "pyg" | "crc" | "gtq" | "dop"
        | "cad" | "aud" | "nzd" | "chf" | "jpy" | "cny" | "rmb" | "inr" | "zar" | "sek" | "nok" | "dkk" | "pln"
        | "aed" | "sgd" | "hkd" | "krw" | "ngn" | "btc" | "usdt" => Currency::Mark,
        "dollar" | "dollars" | "dolar" | "dolares" | "buck" | "bucks" | "euro" | "euros" | "pesos" | "reais"
        | "reales" | "soles" | "quid" | "yen" | "yenes" | "ienes" | "yuan" | "rupees" | "francs" | "francos"
        | "bolivares" | "quetzales" | "colones" | "guaranies" | "pen" => Currency::Name,
        "cent" | "cents" | "centavo" | "centavos" | "centimo" | "centimos" | "pence" => Currency::Cents,
        "pound" | "pounds" | "libra" | "libras" => Currency::Pounds,
        "peso" | "real" | "sol" => Currency::Singular,
        _ => return None,
    })
}

pub fn currency_sign(sign: char) -> Option<Currency> {
    match sign {
        '$' | '£' | '¥' | '￥' | '￡' | '﹩' | '฿' | '💲' | '\u{20a0}'..='\u{20c0}' => Some(Currency::Mark),
        '¢' => Some(Currency::Cents),
        _ => None,
    }
}

pub fn is_about_weight(word: &str) -> bool {
    ["weigh", "overweight", "bag", "luggage", "kilo", "kg", "lb", "heav", "pesa", "equipaje", "maleta"]
        .iter()
        .any(|stem| word.starts_with(stem))
        || word == "peso"
}

fn compound(word: &str) -> Option<u64> {
    if let Some(unit) = word.strip_prefix("veinti") {
        return (!unit.starts_with("veinti"))
            .then(|| small_number(unit))
            .flatten()
            .filter(|unit| *unit < 10)
            .map(|unit| 20 + unit);
    }
    Some(match word.strip_suffix("os").or_else(|| word.strip_suffix("as"))? {
        "doscient" | "duzent" => 200,
        "trescient" | "trezent" => 300,
        "cuatrocient" | "quatrocent" => 400,
        "quinient" | "quinhent" => 500,
        "seiscient" | "seiscent" => 600,
        "setecient" | "setecent" => 700,
        "ochocient" | "oitocent" => 800,
        "novecient" | "novecent" => 900,
        _ => return None,
    })
}
