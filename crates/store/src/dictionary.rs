//! What compression may refer to as if it came before each value: the field names of an ordinary turn, as MessagePack
//! spells them. They are most of a record.
//!
//! It is part of the format. With one byte changed, nothing that is stored can be read. Text can only be added at the
//! start, since a value refers to it by the distance from its end.

pub(crate) const DICTIONARY: &[u8] = b"\
    \xa5asked\x84\xa5brief\xb0\xa8messages\xce\xa4body\xce\
    \xadcall_proposed\xa6number\xa5ruled\xc3\x84\xa4type\xacrules_judged\xa4call\
    \xa8verdicts\x91\x85\xa4rule\xa7require\xa9otherwise\xa6refuse\xa6result\xa6passed\xa6values\x92\x82\xa4name\xa5value\
    \xa7checked\xa7message\xa6review\x80\xa6events\
    \xa5trace\xd9\x20\xa7user_id\xa9instagram\xa8whatsapp\
    \x83\xa4type\xa6judged\xa9judgement\x81\xa4type\xa4safe\xa4type\xafquestion_judged\
    \xa4type\xaclinks_marked\xa5marks\xa4type\xacurls_allowed\xa4urls\xa8https://\
    \xa4type\xafamounts_allowed\xa7amounts\xa4type\xa4wake\
    \xa4type\xa6status\xa9reference\xa8progress\xa9delivered\xa4type\xabstatus_seen\
    \x87\xa3seq\xa2at\xcf\x00\x00\x01\xa4seed\xc4\x10\xa9workspace\xac\
    \xa5rules\x01\xa5input\x86\xa4type\xa7message\xabexternal_id\xd9wamid.\
    \xa7sent_at\xcf\x00\x00\x01\xa7address\x81\xa5phone\xa4name\xa4text\xd9\
    \xa6events\x93\x83\xa4type\xacvisitor_said\xa7message\xa7inbound\x85\xabexternal_id\
    \x82\xa4type\xacturn_started\xa7version\xac\x82\xa4type\xabmodel_asked\xa7attempt\
    \xa5rules\x01\xa5input\x83\xa4type\xaemodel_answered\xa7attempt\
    \xa6answer\x84\xa5calls\x91\x83\xa7wire_id\xa4name\xa9arguments\xd9\xa6answer\x84\xa4text\xd9\
    \xa5model\xa5usage\x82\xa5input\xa6output\xa6cached\xaaelapsed_ms\
    \xa6events\x93\x83\xa4type\xaemodel_answered\xa6number\
    \x86\xa4type\xadcall_accepted\xa6number\xa4tool\xaarepeatable\xc3\x82\xa4type\xaccall_started\xa4call\
    \xa5rules\x01\xa5input\x84\xa4type\xadtool_answered\xa4call\
    \xa7attempt\x00\xa6answer\x83\xa6result\x82\xa6result\xa2ok\xa4data\xa6status\xcc\xc8\xaaelapsed_ms\
    \xa6events\x92\x84\xa4type\xadcall_finished\xa4call\
    \xa5rules\x01\xa5input\x83\xa4type\xa7checked\xa7message\xa5parts\
    \xa6review\x80\xa6events\x92\x82\xa4type\xacdraft_passed\xa7message\
    \x82\xa4type\xaaturn_ended\xa6ending\x81\xa4type\xa7replied\
    \xa5rules\x01\xa5input\x82\xa4type\xa5claim\xa2id\x81\xa7message\
    \xa6events\x91\x83\xa4type\xa7claimed\xa2id\x81\xa7message\xa8deadline\xcf\x00\x00\x01\
    \xa5rules\x01\xa5input\x83\xa4type\xaasend_ended\xa2id\x81\xa7message\
    \xa7outcome\x82\xa4type\xa4sent\xabexternal_id\xa6events\x91\x83\xa4type\xaasend_ended";
