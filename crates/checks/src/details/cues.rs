//! What the words around a number say that it is, in English, Spanish and Portuguese.

use std::ops::Range;

use crate::characters::among;

pub(super) const PHONE_SIGN: char = '\u{7}';
const REACH_BYTES: usize = 80;
const PHONE_WORDS: &str = "call calls calling phone phones telephone tel mobile cell whatsapp wpp zap text sms dial \
    ring fax reach hotline helpline landline line support movil celular cel marca marque marcar linea soporte atencion \
    escribenos liga ligue ligar ligando ligacao fone telemovel central sac suporte atendimento fale \
    chama chame plantao urgencia urgencias emergencia bizum";
const PHONE_STEMS: [&str; 6] = ["llam", "telef", "contact", "contat", "comuniq", "comunicate"];
const OURS: &str = "our my their nuestro nosso";
const LABELS: &str = "order orders invoice ticket reference ref tracking code booking reservation confirmation case \
    account card id sku serial model item policy zip postcode barcode isbn passport flight certificate receipt \
    transaction pedido pedidos orden ordem factura fatura nota folio referencia seguimiento guia rastreio rastreamento \
    codigo reserva localizador protocolo caso chamado cuenta conta tarjeta cartao serie poliza apolice recibo cep cp \
    cpf cnpj rg nif nie dni rut cuit rfc";
/// These can stand between a label and its number.
const FILLERS: &str =
    "number numbers no num nr n is was are of the your numero es e o el de do da del tu su seu sua fiscal";
const CURRENCIES: &str = "usd eur gbp brl mxn cop clp ars pen dollars euros pounds pesos reais soles guaranies points \
    miles puntos pontos";

#[derive(Default)]
pub(super) struct Cues {
    pub money: bool,
    /// Such as `order`, right before it.
    pub labelled: bool,
    pub phone: bool,
    pub pix: bool,
}

pub(super) fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    text.split(|c: char| !c.is_ascii_alphanumeric()).filter_map(move |word| {
        let range = start..start + word.len();
        start = range.end + 1;
        (!word.is_empty()).then_some(range)
    })
}

pub(super) fn speaks_of(text: &str, topic: &str) -> bool {
    words(text).any(|word| text[word].eq_ignore_ascii_case(topic))
}

/// A Pix key is often called just "a chave".
pub(super) fn speaks_of_pix(text: &str) -> bool {
    speaks_of(text, "pix") || speaks_of(text, "chave")
}

impl Cues {
    pub fn around(text: &str, number: &Range<usize>, speaks_of_pix: bool) -> Self {
        let front = text[number.start.saturating_sub(REACH_BYTES)..number.start].to_ascii_lowercase();
        let back = text[number.end..text.len().min(number.end + REACH_BYTES / 3)].to_ascii_lowercase();
        // A full stop right before the number ends an abbreviation, as in "Tel."
        let sentence = front.trim_end_matches([' ', '.', ':']);
        let sentence =
            [". ", "! ", "? "].iter().filter_map(|end| sentence.rfind(end)).max().map_or(&*front, |at| &front[at..]);
        let before = Vec::from_iter(words(sentence).map(|word| &sentence[word]));
        let clause = back.split(['.', ',', '!', '?', '\n']).next().unwrap_or_default();
        let after = Vec::from_iter(words(clause).map(|word| &clause[word]));

        let nearest = before.iter().rev().find(|word| !among(word, FILLERS));
        let is_phone = |word: &&str| among(word, PHONE_WORDS) || PHONE_STEMS.iter().any(|stem| word.starts_with(stem));
        let is_ours = |pair: &[&str]| among(pair[0], OURS) && among(pair[1], "number numero");
        let is_key = |word: &&str| among(word, "chave key clave");
        Self {
            money: front.trim_end().ends_with('$')
                || back.trim_start().starts_with(['$', '%'])
                || before.last().into_iter().chain(after.first()).any(|word| among(word, CURRENCIES)),
            labelled: front.trim_end().ends_with('#') || nearest.is_some_and(|word| among(word, LABELS)),
            phone: sentence.contains(PHONE_SIGN)
                || before.iter().any(is_phone)
                || before.windows(2).any(is_ours)
                || after.iter().take(2).any(|word| among(word, "whatsapp phone telefono telefone")),
            pix: (before.contains(&"pix") || (speaks_of_pix && before.iter().chain(&after).any(is_key)))
                && !nearest.is_some_and(|word| among(word, LABELS) && !among(word, "cpf cnpj codigo")),
        }
    }
}
