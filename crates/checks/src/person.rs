//! Recognises a plain request for a person, in English, Spanish and Portuguese.
//!
//! A handoff silences the agent, and the model can still hand off what is missed here. So every word of a request must
//! be a known one: its opening, its verb, whom it names and how it ends. The lists are in lower case, without accents
//! or apostrophes.

use crate::characters::{among, simplified};

/// Nobody calls a colleague, a trade or a company by these.
const HUMANS: &str = "human humans humano humana humanos atendente atendentes";
const AGENTS: &str = "agent agents agente agentes representative representatives asesor asesora asesores";
const MANAGERS: &str = "manager managers supervisor supervisors supervisora gerente encargado encargada responsavel";
const ANYONE: &str = "person persona pessoa someone somebody anyone anybody alguien alguem";
const DESKS: &str = "support soporte suporte atendimento atencion service staff";
/// "The operator" and "another seller" can be other companies.
const TRADES: &str = "operator operador rep representante advisor adviser employee ejecutivo ejecutiva empleado \
    funcionario funcionaria consultor vendedor vendedora responsable";
/// The visitor has these too, so they count only as "your team".
const COLLEAGUES: &str = "team people boss superior equipo equipe jefe chefe superiores";
const REAL: &str = "real live actual verdad verdade";
const YOURS: &str = "your tu tus su sus vuestro seu sua seus support";
const DEFINITE: &str = "the el la o";
const OTHER: &str = "another different otro otra outro outra";
const DESCRIPTIONS: &str = "a an some any one of senior higher level customer care sales member damn fucking un una \
    algun alguna uno de los um uma algum alguma dos";
const AFTER_NOUN: &str = "being beings member else up higher al ao cliente tecnico de";

const TALK: &str = "talk speak chat hablar conversar charlar chatear platicar comunicarme contactarme falar";
const TRANSFER: &str = "transfer transferred connect connected escalate escalated forward redirect route switch put \
    pass hand pasame paseme pasenme pasarme pasas pasa pasar comunicame comuniqueme comunicas comunicar transfiereme \
    transfierame transferirme transfieres transferir conectame conectarme derivame derivarme ponme ponerme passa passe \
    passar transfere transfira transferido transferida encaminha encaminhe encaminhar conecta conecte conectar";
const WANT: &str = "want need prefer demand quiero quisiera necesito prefiero exijo quero queria preciso prefiro \
    gostaria";
const FETCH: &str = "get give reach contact dame deme contactar chama chame chamar";
const PREPOSITIONS: &str = "to with con a al com para pra pro ao";
const BETWEEN: &str = "me us this the call chat conversation issue matter over through in touch contact directly \
    please now directamente diretamente en contacto por favor";
const BEFORE_TALK: &str = "or a someone else higher up there here available i we can could may might that who whom to \
    con quien com quem pueda puedo eu possa posso para pra que la el";
const HELP: &str = "help assist resolve sort discuss ayude ayudar ayudarme atienda atenderme ajude ajudar atenda \
    atender resolver";

/// What may stand before the verb, once the fillers are taken out.
const OPENINGS: &str = "i want,i need,i wanna,we want,we need,want,need,wanna,i prefer,id prefer,i would prefer,\
    id rather,i would rather,i demand,i wish,i want you,i need you,can i,could i,may i,can we,could we,can you,can u,\
    could you,would you,will you,let me,how do i,how can i,why cant i,is it possible,would it possible,\
    is it possible for me,is there a way,is there any way,is there a way i can,is there any way i can,\
    is there any way i could,quiero,quisiera,queria,necesito,prefiero,preferiria,deseo,exijo,puedo,podria,podrias,\
    puedes,puede,pueden,me,me puedes,me puede,me pueden,me podrias,me podria,me podrian,se puede,es posible,como puedo,\
    dejame,que me,quiero que me,necesito que me,quiero ser,quero,preciso,gostaria,prefiro,desejo,posso,poderia,pode,\
    pode me,poderia me,tem como,consigo,como posso,como faco para,como faco pra,e possivel,deixa,me deixa,quero ser,\
    gostaria ser,preciso ser";
const FILLERS: &str = "to be get just really kindly still also then actually simply urgently de yo solo bueno mejor \
    eu voce";
const PLEASE: &str = "please pls plz now asap immediately por favor porfa ya ahora urgente agora pf pfv";
const GREETINGS: &str = "hi hello hey yes ok okay thanks hola si buenas buenos dias tardes noches gracias oi ola sim \
    bom dia boa tarde noite obrigado obrigada";
/// A clause that is run on without a comma starts again after one of these.
const RESTARTS: &str = "and y e bot robot robo maquina working helping useless ridiculous";
/// What may follow the person without changing who is meant.
const ENDINGS: &str = "about regarding because instead not sobre acerca porque no nao";
const PLACES: &str = "right here there directly today aqui ai mismo mesmo directamente diretamente";
/// They make a sentence a condition or a report.
const CONDITIONS: &str = "if unless otherwise when whenever said says sino cuando dijo caso senao quando disse";
/// The visitor means to ask someone of their own, and return.
const DEFERRALS: &str = "first before later back ill primero antes luego despues aviso confirmo vuelvo primeiro \
    depois retorno volto";
const SAME_MEANINGS: [(&str, &str); 9] = [
    ("would like", "want"),
    ("id like", "i want"),
    ("id appreciate speaking", "i want to speak"),
    ("id appreciate talking", "i want to talk"),
    ("me gustaria", "quiero"),
    ("ser humano", "humano"),
    ("if possible", "please"),
    ("si es posible", "por favor"),
    ("se possivel", "por favor"),
];
const OPENING_WORDS_MAX: usize = 10;
const GAP_WORDS_MAX: usize = 7;

/// Whether the visitor plainly asks for a person. Mentioning one, or declining one, is not a request.
pub fn asks_for_person(text: &str) -> bool {
    let text = simplified(text).replace(['\'', '’'], "");
    let text = SAME_MEANINGS.iter().fold(text, |text, (phrase, same)| text.replace(phrase, same));
    let all = words(&text);
    // "Human?" may ask what is answering.
    if is_only_a_person(&all) && (!text.contains('?') || has(&all, PLEASE)) {
        return true;
    }
    let defers = has(&all, DEFERRALS) || text.contains("let you know");
    text.split(['.', '!', '?', '\n']).any(|sentence| {
        let clauses: Vec<_> = sentence.split([',', ';', ':', '—', '(', ')']).map(words).collect();
        let parts =
            clauses.iter().flat_map(|clause| clause.split(|word| among(word, "but so pero mas entao"))).any(|part| {
                let asks_at = |at: usize| {
                    let (verb, after) = (part[at], &part[at + 1..]);
                    let Some(opening) = opening(&part[..at], verb) else { return false };
                    asked_for(&opening, verb, after).is_some_and(|who| who == Who::Human || !defers)
                };
                // "Not a bot, a human please".
                (0..part.len()).any(asks_at) || (has(part, "please favor") && is_only_a_person(part))
            });
        parts && !clauses.iter().any(|clause| is_condition(clause))
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Who {
    Human,
    Agent,
    Manager,
    Anyone,
    Other,
}

struct Named<'a> {
    who: Who,
    /// The words up to the end of the noun.
    phrase: &'a [&'a str],
    rest: &'a [&'a str],
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect()
}

fn has(words: &[&str], list: &str) -> bool {
    words.iter().any(|word| among(word, list))
}

fn starts(words: &[&str], list: &str) -> bool {
    words.first().is_some_and(|word| among(word, list))
}

fn skip<'a>(words: &'a [&'a str], list: &str) -> &'a [&'a str] {
    &words[words.iter().take(GAP_WORDS_MAX).take_while(|word| among(word, list)).count()..]
}

/// Without its accent, the Spanish "yes" is "if".
fn is_condition(clause: &[&str]) -> bool {
    has(clause, CONDITIONS) || matches!(clause, ["si" | "se", next, ..] if !among(next, "por quiero puede"))
}

/// "Human!", "a real person, please", "atendente". But "manager" can answer "what is your job?".
fn is_only_a_person(words: &[&str]) -> bool {
    let pleads = has(words, PLEASE);
    let words = skip(if pleads { skip(words, GREETINGS) } else { words }, PLEASE);
    named(words).is_some_and(|Named { who, phrase, rest }| {
        let is_plain = match who {
            Who::Human | Who::Agent => true,
            Who::Manager => pleads,
            // "One person" and "una persona" answer "for how many?".
            Who::Anyone => pleads && phrase == ["a", "person"],
            Who::Other => matches!(phrase, ["operator" | "operador"]),
        };
        is_plain && !has(phrase, OTHER) && !has(phrase, DEFINITE) && skip(rest, PLEASE).is_empty()
    })
}

/// The words before the verb, if they leave it a request.
fn opening(before: &[&str], verb: &str) -> Option<String> {
    let near = &before[before.len().saturating_sub(OPENING_WORDS_MAX)..];
    let known = |words: &[&str]| {
        let says_something = |word: &&str| ![FILLERS, PLEASE, GREETINGS].iter().any(|list| among(word, list));
        let opening = words.iter().copied().filter(says_something).collect::<Vec<_>>().join(" ");
        let fits = match opening.as_str() {
            "" => true,
            "i" | "we" => among(verb, WANT),
            "is" => verb == "there",
            opening => OPENINGS.split(',').any(|listed| listed == opening),
        };
        fits.then_some(opening)
    };
    let restarted = || {
        let opening = known(&near[near.iter().rposition(|word| among(word, RESTARTS))? + 1..])?;
        // "I will go and talk to a manager" opens nothing anew.
        (!opening.is_empty() || among(verb, WANT)).then_some(opening)
    };
    (near.len() == before.len()).then(|| known(near)).flatten().or_else(restarted)
}

fn asked_for(opening: &str, verb: &str, after: &[&str]) -> Option<Who> {
    let object = || {
        let rest = skip(after, BETWEEN);
        named(rest.get(1..).filter(|_| starts(rest, PREPOSITIONS))?).filter(ends_plainly)
    };
    let found = if among(verb, TALK) {
        // "Let me talk to the manager" is also what someone says before they go and ask their own.
        let excuses = among(opening.split(' ').next().unwrap_or_default(), "let dejame deixa");
        object().filter(|named| !excuses || named.who == Who::Human || !has(named.phrase, DEFINITE))
    } else if among(verb, TRANSFER) {
        if verb == "transfer" && matches!(after, ["me", rest @ ..] if skip(rest, PLEASE).is_empty()) {
            return Some(Who::Other);
        }
        // Tickets, money and phone lines are transferred too.
        let moves_visitor = starts(after, "me us")
            || verb.ends_with("me")
            || opening.split(' ').any(|word| word == "me") && opening != "let me"
            || among(verb, "transferred connected connect escalate escalated");
        object().filter(|named| match named.who {
            Who::Human => true,
            Who::Agent if !has(named.phrase, OTHER) => true,
            _ => moves_visitor && verb != "switch" && !has(named.phrase, OTHER),
        })
    } else if among(verb, WANT) || among(verb, FETCH) {
        let fetches = among(verb, FETCH) && starts(after, "me");
        named(skip(after, "me help from assistance ayuda ajuda de")).filter(|named| {
            let is_plain = matches!(named.who, Who::Human | Who::Agent) || (fetches && named.who == Who::Manager);
            // "I need an agent to sell my flat" and "a human hair wig" order something.
            let rest = skip(skip(named.rest, PLACES), PLEASE);
            let ends = rest.is_empty() || (named.who == Who::Human && starts(rest, ENDINGS));
            is_plain && ends && !has(named.phrase, OTHER)
        })
    } else if among(verb, "atienda atenda atendido atendida") {
        named(skip(after, "por")).filter(|named| ends_plainly(named) && !has(named.phrase, OTHER))
    } else if among(verb, "there hay tem ha") {
        // "Is there someone I can talk to", "hay alguien con quien hablar", "tem atendente?".
        named(after).filter(|named| match skip(named.rest, BEFORE_TALK) {
            [] => named.who == Who::Human && (verb != "there" || opening == "is"),
            [talk, rest @ ..] => among(talk, TALK) && is_ending(skip(rest, "to with")),
        })
    } else if among(verb, "can could puede pode") {
        named(after).filter(|named| named.who == Who::Human && starts(skip(named.rest, "please me"), HELP))
    } else {
        None
    };
    found.map(|named| named.who)
}

/// The person at the front of `words`.
fn named<'a>(words: &'a [&'a str]) -> Option<Named<'a>> {
    let is_in = |lists: &[&str], word: &str| lists.iter().any(|list| among(word, list));
    let run = |from: usize, lists: &[&str]| {
        from + words[from..].iter().take(GAP_WORDS_MAX).take_while(|word| is_in(lists, word)).count()
    };
    let noun = run(0, &[DESCRIPTIONS, REAL, YOURS, DEFINITE, OTHER]);
    // "Support" describes a noun, or is one.
    let noun = noun - usize::from(noun > 0 && words[noun - 1] == "support");
    let nouns = [HUMANS, AGENTS, MANAGERS, ANYONE, DESKS, TRADES, COLLEAGUES];
    words.get(noun).filter(|word| is_in(&nouns, word))?;
    let mut end = run(noun, &[&nouns[..], &[AFTER_NOUN, REAL]].concat());
    end -= usize::from(words[end - 1] == "de");
    let (phrase, rest) = words.split_at(end);

    let is_real = has(phrase, REAL) && (has(phrase, ANYONE) || has(phrase, AGENTS));
    let who = match words[noun] {
        _ if has(phrase, HUMANS) || is_real => Who::Human,
        noun if among(noun, AGENTS) => Who::Agent,
        noun if among(noun, MANAGERS) => Who::Manager,
        // "The person" is one whom the visitor has in mind, such as a gift's recipient.
        noun if among(noun, ANYONE) && !has(phrase, DEFINITE) => Who::Anyone,
        "service" if has(phrase, "customer") => Who::Other,
        noun if noun != "service" && among(noun, DESKS) => Who::Other,
        noun if among(noun, TRADES) && !has(phrase, DEFINITE) && !has(phrase, OTHER) => Who::Other,
        noun if among(noun, COLLEAGUES) && has(phrase, YOURS) => Who::Other,
        _ => return None,
    };
    Some(Named { who, phrase, rest })
}

/// Whether what follows the noun leaves it one of the business's people: not "someone at my bank".
fn ends_plainly(person: &Named) -> bool {
    match person.rest {
        ["or" | "o" | "ou", rest @ ..] => named(rest).is_some_and(|other| is_ending(other.rest)),
        ["from" | "on" | "in" | "of" | "at" | "de" | "del" | "da" | "do", rest @ ..] => {
            let is_the_team = matches!(rest, ["the", "team"] | ["equipo" | "equipe"] | ["charge"]);
            is_the_team || named(rest).is_some_and(|place| place.who == Who::Other && is_ending(place.rest))
        }
        rest => is_ending(rest) || (person.who == Who::Human && starts(rest, "and to for who first y e para pra que")),
    }
}

fn is_ending(rest: &[&str]) -> bool {
    let rest = skip(skip(skip(rest, PLACES), PLEASE), PLACES);
    let helps = starts(rest, "who that to que para pra")
        && starts(skip(rest, "who that to can could might may be able que para pra me pueda possa"), HELP);
    skip(rest, GREETINGS).is_empty() || starts(rest, ENDINGS) || helps
}
