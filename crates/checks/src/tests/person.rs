use super::assert_all;
use crate::asks_for_person;

#[test]
fn plain_requests_are_recognised() {
    let requests = [
        "I want to talk to a person",
        "Can I speak with a real human, please?",
        "HUMAN!!",
        "Yes, transfer me.",
        "I'd appreciate talking to an agent",
        "Is there a manager or someone else we could talk to?",
        "agent please",
        "Get me a manager",
        "I need a human",
        "I'd like a live agent",
        "Could you transfer me to someone who can help?",
        "put me through to customer service",
        "Is there someone else I can talk to?",
        "Why can't I just talk to a person?",
        "I don't want a bot, I want a human",
        "this is not working let me talk to a human",
        "How do I reach a representative?",
        "Can a human help me?",
        "Please connect me with one of your agents",
        "No, talk to a human",
        "Not a bot, a human please",
        "Can I talk to someone about my order?",
        "Quiero hablar con una persona",
        "¿Me pasas con un asesor?",
        "pásame con alguien",
        "necesito un agente humano",
        "Que me atienda una persona",
        "un humano por favor",
        "no quiero un bot quiero hablar con un humano",
        "Quiero hablar con atención al cliente",
        "¿Hay alguien con quien pueda hablar?",
        "Quero falar com um atendente",
        "atendente",
        "me passa pra uma pessoa",
        "Posso falar com alguém?",
        "preciso de atendimento humano",
        "quero ser atendido por um humano",
    ];
    assert_all(&requests, |text| asks_for_person(text));
}

#[test]
fn mentions_and_refusals_are_not_requests() {
    let others = [
        "",
        "Are you a human?",
        "Am I talking to a real person?",
        "I don't want to talk to a person",
        "No need to transfer me to an agent",
        "I'd rather not speak to a human",
        "I spoke to an agent yesterday",
        "They told me to talk to a manager",
        "I need to talk to my manager first",
        "I'll speak to someone at the airport",
        "I need to talk to someone at my bank",
        "Do I need to speak to an agent for this?",
        "one person",
        "Please don't transfer me",
        "A table for one person please",
        "I need a 2 person tent",
        "I need a person added to the booking",
        "Can I transfer my ticket to another person?",
        "Can I transfer it to someone else?",
        "Thanks, agent",
        "I want the manager special",
        "I was transferred to an agent",
        "No quiero hablar con una persona",
        "Ayer hablé con un agente",
        "una persona",
        "¿Eres humano?",
        "Voy a hablar con alguien de mi familia",
        "Quiero transferir a otra persona",
        "Não preciso falar com atendente",
        "Falei com um atendente ontem",
        "para uma pessoa",
    ];
    assert_all(&others, |text| !asks_for_person(text));
}
