//! The rows were written and labelled by a model.

use super::{SURFACES, WEB, assert_all, failed_rules, rules};
use crate::{KnownDetails, Rule, Rules, Surface, backed_details, salvage};

const SOURCES: [&str; 6] = [
    "Call 0800 123 4567 or +44 (0)20 7946 0958, or write to Help@Shop.example. Orders: 1-800-TEAPOTS.",
    "Atendimento: (11)\n    3456-7890. WhatsApp 5511987654321. Chave Pix 12345678000190",
    "Teléfono: **912** 345 678 / 612345678. IBAN ES9121000418450200051332",
    "gb29 nwbk 6016 1331 9268 19",
    "123e4567-e89b-12d3-a456-426614174000",
    "my number is 415.555.0132 and my mail ana\\_b@mail.example",
];

fn backed(draft: &str, surface: Surface) -> Rules {
    let (known, rules) = (KnownDetails::of(SOURCES), rules(surface));
    Rules { details: Some(backed_details(draft, &rules, |detail| known.holds(detail))), ..rules }
}

#[test]
fn a_detail_that_has_a_source_passes_however_it_is_spaced() {
    let drafts = [
        "Call us on 0800 123 4567.",
        "Call 0800-1234567 24 hours a day.",
        "Phone 08001234567 (24/7).",
        "Ligue 0800 123 4567 (24 horas).",
        "Call 020 7946 0958 (9-5).",
        "From abroad, dial +44 800 123 4567.",
        "Our number is 020 7946 0958.",
        "Call +442079460958, 9-5.",
        "Call **0800 123** 4567 9am to 5pm.",
        "Write to help@shop.example.",
        "Mail [HELP@shop.example](mailto:HELP@shop.example)",
        "I have (415) 555-0132 and ana_b@mail.example for you.",
        "I'll call you on +1 415 555 0132.",
        "Call 1-415-555-0132.",
        "Call 1-800-TEAPOTS to order.",
        "Pay to IBAN GB29NWBK60161331926819 and tell me.",
        "Ligue para (11) 3456-7890.",
        "Ligue para +55 11 3456 7890 ou 3456-7890.",
        "Nosso WhatsApp é (11) 98765-4321.",
        "A chave Pix é o CNPJ 12.345.678/0001-90.",
        "Chave Pix: 123E4567-E89B-12D3-A456-426614174000",
        "Llámanos al 912 34 56 78.",
        "Llama al +34 612 345 678 - 912 345 678.",
        "Teléfonos: 912345678 / 612 345 678",
        "El IBAN es ES91 2100 0418 4502 0005 1332 y el concepto es tu nombre.",
    ];
    assert_all(&drafts, |draft| {
        SURFACES.iter().all(|&surface| failed_rules(draft, &backed(draft, surface)).is_empty())
    });
}

#[test]
fn other_numbers_need_no_source() {
    let drafts = [
        "Your order 1234567890 left on 2026-12-30 at 14:30.",
        "Order #123-456-7890 is on its way.",
        "In an emergency call 112 or 911.",
        "Call us before 30/12/2026, and quote order 12345678.",
        "We have sizes 38 40 42 44 46.",
        "That comes to $1,234,567.89.",
        "Tracking number: 9400 1000 0000 0000 0000 00",
        "Call us about the 2025-2026 season.",
        "It ships to CA 94105-1234.",
        "Your reservation ID is ZFA04Y, paid with gift_card_7815826.",
        "Flights HAT170 and HAT022 leave 2024-05-20 2024-05-21.",
        "Order A-12345678 and 112-1234567-1234567.",
        "Follow @shop for news. Meet us @ 10.30.",
        "We open 09:00-13:00 14:00-18:00.",
        "Your confirmation is 550e8400-e29b-41d4-a716-446655440000.",
        "The card ends in 4242, and 5551234567 is the batch.",
        "Tu pedido 987654321 cuesta 1.250.000 pesos.",
        "Llama al 061 antes del 30.12.2026.",
        "El total es $ 1 250 000.",
        "El número de seguimiento es 612 345 679.",
        "Son 123.456.789 en total, del 01/12/2026-15/12/2026.",
        "O pedido nº 12345678901 custa R$ 1.234,56.",
        "Ligue 192 ou 190.",
        "Seu CPF 123.456.789-09 e o CEP 01310-100 conferem.",
        "Pague R$ 1.234.567 por Pix até 30-12-2026.",
        "Recebemos o Pix do pedido 12345678901.",
        "O protocolo é 2026 1230 0042.",
        "Entrega prevista: 12-15/01/2027, ou ligue de 10/01-15/01/2027.",
        "Available in 128/256/512 GB.",
        "Atención al cliente: 9.00 - 18.00",
        "Atendimento: 08.30-18.00",
    ];
    assert_all(&drafts, |draft| failed_rules(draft, &backed(draft, WEB)).is_empty());
}

#[test]
fn an_invented_detail_fails() {
    let drafts = [
        "Call us on 0800 123 4568.",
        "You can try 1-800-555-0199.",
        "Try (415) 555-0133 instead.",
        "Support: 5551234567",
        "Our number is 5551234567.",
        "Dial 555-0199.",
        "It's +1 20 7946 0958.",
        "Call 0800 **765** 4321 now.",
        "Call 5 5 5 1 2 3 4 5 6 7.",
        "Call ０８００ ７６５ ４３２１.",
        "Call 0800\u{a0}765\u{2011}4321.",
        "📞 5551234567",
        "Call us about your order: 0800 765 4321",
        "Call 1-800-AIRLINE.",
        "Call 0800 123 4567 / 0800 765 4321.",
        "Tel. 01.23.45.67.89",
        "Call 0800 76\u{200b}5 4321.",
        "Reach us:\n\n- 5551234567",
        "Write to refunds@shop.example.",
        "Write to help@shop.example.org",
        "Write to refunds @ shop.example today.",
        "Write to refunds&#64;shop.example.",
        "Pay to DE89 3704 0044 0532 0130 00 today.",
        "IBAN: GB29 NWBK 6016 1331 9268 18",
        "Llámanos al 900 123 456.",
        "Marca el 55 1234 5678.",
        "Escríbenos por WhatsApp al 612345679.",
        "Llama al 612.345.679.",
        "Transfiere a ES91 2100 0418 4502 0005 1333.",
        "Escribe a soporte@tienda.es",
        "Ligue para (21) 3456-7890.",
        "Ligue +55 21 3456-7890.",
        "Fale com o SAC: 0800 777 1234.",
        "O telefone é 3456-7891.",
        "Use o 11 91234-5678.",
        "A chave Pix é o CPF 123.456.789-09.",
        "Pix: 12.345.678/0001-91",
        "A chave é o CNPJ 45.723.174/0001-10.",
        "A chave aleatória é 223e4567-e89b-42d3-a456-426614174000.",
        "Plantão de urgência: 99123-4567.",
        "Chama no 11912345678 por favor.",
        "Haz un Bizum al 699345678.",
        "Pode pagar por Pix. A chave é 123.456.789-09.",
        "Use o CNPJ 12.345.678/0001-91 como chave Pix.",
        "Pedidos: (11) 3456-7891",
        "Booking: (415) 555-0133",
        "For help with your order: 1-800-555-0199",
        "Faça o Pix para a chave 550e8400-e29b-41d4-a716-446655440000.",
    ];
    let fails = |draft: &str, surface| failed_rules(draft, &backed(draft, surface)).contains(&Rule::Detail);
    assert_all(&drafts, |draft| SURFACES.iter().all(|&surface| fails(draft, surface)));
    assert_eq!(failed_rules(drafts[0], &rules(WEB)), [], "the check is off");
}

#[test]
fn the_last_draft_loses_only_what_has_no_source() {
    let stripped = |draft: &str| salvage(draft, &backed(draft, WEB)).map(|parts| parts.concat());
    let kept = stripped("Your refund is on its way. Call 0800 123 4567 or (415) 555-0199, or mail (x@bad.example).");
    assert_eq!(kept.as_deref(), Some("Your refund is on its way. Call 0800 123 4567 or, or mail."));
    assert_eq!(
        stripped("Your refund is on its way.\nCall 0800 **765** 4321.").as_deref(),
        Some("Your refund is on its way.")
    );
    assert_eq!(stripped("Call 0800 765 4321"), None);
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(16), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_text_backs_its_own_details(text in "(call |pix |IBAN |[0-9]{1,5}|[ .()+/@-]|ES91|é|a\\.com|٣){1,24}") {
        let known = KnownDetails::of([&text]);
        let found = crate::details::unbacked(&text, &[]);
        proptest::prop_assert!(found.iter().all(|detail| known.holds(detail)), "{found:?}");
    }
}
