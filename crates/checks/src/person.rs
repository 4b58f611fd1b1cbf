//! Recognises a plain request for a person, in English, Spanish and Portuguese.
//!
//! A handoff silences the agent, and the model can still hand off what is missed here, so doubtful wording is not a
//! request. The lists are in lower case, without accents or apostrophes.

use crate::characters::{among, simplified};

const PEOPLE: &str = "human humans person agent agents representative representatives rep operator supervisor manager \
    staff employee advisor adviser associate humano humana humanos persona agente agentes asesor asesora operador \
    operadora representante ejecutivo ejecutiva encargado encargada responsable supervisora gerente empleado pessoa \
    atendente atendentes funcionario funcionaria responsavel consultor consultora vendedor vendedora";
/// People only as the object of talking or transferring: "I need someone to fix this" asks for no handoff.
const VAGUE_PEOPLE: &str = "someone somebody anyone anybody people support team owner boss superior specialist alguien \
    alguem soporte suporte equipo equipe atendimento atencion superiores";
const DESCRIPTIONS: &str = "a an the some any one of your real live actual proper different another senior higher \
    level customer service care sales support member damn fucking un una el la algun alguna otro otra tu su sus tus \
    uno de los ser um uma o algum alguma outro outra seu sua seus dos";
const TALK: &str = "talk speak chat hablar conversar charlar chatear platicar comunicarme contactarme falar";
const TRANSFER: &str = "transfer transferred transferring connect connected connecting escalate escalated escalating \
    forward redirect route switch put pass hand pasame paseme pasenme pasarme pasas pasa pasar comunicame comuniqueme \
    comunicas comunicar transfiereme transfierame transferirme transfieres transferir conectame conectarme derivame \
    derivarme ponme ponerme passa passe passar transfere transfira transferido transferida encaminha encaminhe \
    encaminhar conecta conecte conectar";
const WANT: &str = "want need get give reach contact prefer demand request quiero quisiera necesito prefiero dame deme \
    exijo contactar quero queria preciso prefiro gostaria chama chame chamar";
const PREPOSITIONS: &str = "to with con a al com para pra pro ao";
const BETWEEN: &str = "me us this it my the case call chat issue request matter conversation over through on in touch \
    contact directly back please now directamente diretamente en contacto por favor ahora agora";
const NEGATIONS: &str = "not dont doesnt didnt never without wont wouldnt shouldnt no nor avoid hate stop sin nunca ni \
    tampoco nao sem nem";
/// Words before the verb that make it a report, a plan of the visitor's own or a question about procedure.
const NOT_ASKING: &str = "told said tried was were had already before after when whenever until ill might thanks thank \
    he she they voy dijo dijeron antes despues cuando acabo gracias vou disse disseram depois quando acabei obrigado \
    obrigada";
const POLITE: &str = "please pls plz now thanks hi hello hey yes ok just asap por favor porfa ya ahora hola si agora \
    oi ola sim pf pfv verdad verdade being atendimento atencion";
const BEFORE_TALK: &str = "or a someone else higher up there here available i we can could may might that who whom to \
    con quien com quem pueda puedo eu possa posso para pra que la el";
const HELP: &str = "help assist call contact take ayudarme atenderme ajudar atender";
const LEAD_IN_WORDS_MAX: usize = 7;
const GAP_WORDS_MAX: usize = 7;

/// Whether the visitor plainly asks for a person. Mentioning one, or declining one, is not a request.
pub fn asks_for_person(text: &str) -> bool {
    let text = simplified(text).replace(['\'', '’'], "").replace("would like", "want").replace("id like", "i want");
    let text = text.replace("appreciate speaking", "want to speak").replace("appreciate talking", "want to talk");
    if is_only_a_person(&words(&text)) {
        return true;
    }
    text.split(['.', ',', ';', ':', '!', '?', '\n', '—', '(', ')']).any(|sentence| {
        words(sentence).split(|word| matches!(*word, "but" | "so" | "pero" | "mas" | "entao")).any(|clause| {
            let asks_at = |index: usize| asks(clause[index], &clause[index + 1..]) && is_meant(&clause[..index]);
            (0..clause.len()).any(asks_at) || is_called_for(clause)
        })
    })
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

/// "Human!", "a real person, please", "atendente". But "one person" and "una persona" answer "for how many?".
fn is_only_a_person(words: &[&str]) -> bool {
    let is_person = |word: &&str| among(word, PEOPLE);
    let fits = |word: &&str| is_person(word) || among(word, POLITE) || among(word, DESCRIPTIONS);
    let counts_people = words.windows(2).any(|pair| {
        matches!(pair, ["one" | "una" | "uma" | "another" | "otra" | "outra", "person" | "persona" | "pessoa"])
    }) && !words.iter().any(|word| among(word, "real humana verdad verdade"));
    let greets = matches!(words, ["hi" | "hello" | "hey" | "hola" | "oi" | "ola" | "thanks", _]);
    words.iter().all(fits) && words.iter().any(is_person) && !counts_people && !greets
}

/// "Not a bot, a human please".
fn is_called_for(clause: &[&str]) -> bool {
    matches!(clause, [.., "please"] | [.., "por", "favor"]) && is_only_a_person(clause)
}

fn asks(word: &str, after: &[&str]) -> bool {
    if among(word, TALK) || among(word, TRANSFER) {
        if word == "transfer" && matches!(after, ["me"] | ["me", "please" | "now"]) {
            return true;
        }
        let rest = skip(after, BETWEEN);
        let Some((_, object)) = rest.split_first().filter(|(first, _)| among(first, PREPOSITIONS)) else {
            return false;
        };
        let moves_visitor = after.first().is_some_and(|object| among(object, "me us")) || word.ends_with("me");
        // "Transfer it to someone else" and "pasar a otra persona" are about a ticket.
        let about_a_thing = |noun: &str| {
            let could_be_anyone = among(noun, "person persona pessoa someone somebody anyone alguien alguem");
            let moves_things =
                among(word, "transfer transferred transferring transferir pasar passar forward put pass hand switch");
            let is_staff =
                object.iter().take(GAP_WORDS_MAX).any(|word| among(word, "real live actual who verdad verdade"));
            could_be_anyone && moves_things && !moves_visitor && !is_staff
        };
        return person(object, true).is_some_and(|(noun, _)| !about_a_thing(noun));
    }
    if among(word, WANT) {
        let rest = skip(after, "me to for help from assistance de ayuda ajuda do");
        let rest = if matches!(rest, ["atendimento" | "atencion", ..]) { &rest[1..] } else { rest };
        let ends = |rest: &[&str]| {
            rest.first().is_none_or(|next| {
                among(next, POLITE)
                    || among(next, "to who that right here on not instead immediately que para pra no nao")
            })
        };
        return person(rest, false).is_some_and(|(_, rest)| ends(rest));
    }
    match word {
        // "Que me atienda una persona", "ser atendido por um humano".
        "atienda" | "atenda" | "atendido" | "atendida" => person(skip(after, "por"), false).is_some(),
        // "Is there someone I can talk to", "hay alguien con quien hablar".
        "there" | "hay" | "tem" | "ha" => person(after, true).is_some_and(|(noun, rest)| {
            let rest = skip(rest, BEFORE_TALK);
            rest.first().is_some_and(|verb| among(verb, TALK))
                || (among(noun, "human humano atendente") && rest.is_empty())
        }),
        // "Can a human help me".
        "can" | "could" | "puede" | "pode" => person(after, false)
            .is_some_and(|(_, rest)| skip(rest, "please me").first().is_some_and(|verb| among(verb, HELP))),
        _ => false,
    }
}

/// The noun for one of the business's people at the front of `words`, and what follows it.
fn person<'a>(words: &'a [&'a str], vague_too: bool) -> Option<(&'a str, &'a [&'a str])> {
    let is_noun = |index: usize| {
        let is_service = index > 0 && words[index - 1] == "customer" && among(words[index], "service care");
        among(words[index], PEOPLE) || (vague_too && (is_service || among(words[index], VAGUE_PEOPLE)))
    };
    let described = words.iter().take(GAP_WORDS_MAX).take_while(|word| among(word, DESCRIPTIONS)).count();
    let index = (0..words.len().min(described + 1)).rev().find(|&index| is_noun(index))?;
    let rest =
        skip(&words[index + 1..], "agent representative operator being member humano humana real de verdad verdade");
    let is_the_visitors = skip(rest, "else at in from of en da do na no")
        .first()
        .is_some_and(|next| among(next, "my our mi minha meu home work"));
    let is_a_thing = rest.first().is_some_and(|next| among(next, "resources readable"));
    (!is_the_visitors && !is_a_thing).then_some((words[index], rest))
}

/// Whether the words before the verb leave it a request.
fn is_meant(before: &[&str]) -> bool {
    let before = &before[before.len().saturating_sub(LEAD_IN_WORDS_MAX)..];
    // A clause that is run on without a comma starts again at its request.
    let restart = before.windows(2).rposition(|pair| {
        matches!(
            pair,
            ["can" | "could" | "may" | "cant" | "couldnt", "i" | "you"]
                | ["why", _]
                | ["bot" | "robot" | "robo" | "maquina" | "working" | "helping", _]
                | ["and", _]
                | ["i", "want" | "need"]
        )
    });
    let is_procedure = before
        .windows(3)
        .any(|three| matches!(three, ["do" | "will" | "would" | "if", "i", "need" | "have"]))
        || matches!(before, [.., "should", "i"] | [.., "i", "will"] | [.., "do" | "will" | "if", "i"] if !before.contains(&"how"));
    let before = &before[restart.unwrap_or(0)..];
    let asks_why =
        before.first() == Some(&"why") || matches!(before, [.., "no" | "nao", "puedo" | "posso" | "consigo"]);
    !is_procedure && !before.iter().any(|word| among(word, NOT_ASKING) || (!asks_why && among(word, NEGATIONS)))
}

fn skip<'a>(words: &'a [&'a str], list: &str) -> &'a [&'a str] {
    &words[words.iter().take(GAP_WORDS_MAX).take_while(|word| among(word, list)).count()..]
}
