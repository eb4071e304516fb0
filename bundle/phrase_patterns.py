"""Model-written patterns for composed training texts.

`a/b` inside angle brackets is a choice. `{NAME}` is an entity of the kind NAME, with a digit for a second one. `S` is
the subject, and `{ITS}` is a possessive anaphor of the firm. A label such as `S P19 CITY` is a fact between two slots. A verb phrase starts with a base verb, which the
composer inflects, negates or embeds.
"""

PERSON_FACTS = {
    "be born in {CITY}": "S P19 CITY",
    "be born <in {YEAR}/on {DATE}>": "S P569 YEAR, S P569 DATE",
    "be born <in {YEAR}/on {DATE}> in {CITY}": "S P19 CITY, S P569 YEAR, S P569 DATE",
    "be born in {CITY} <in {YEAR}/on {DATE}>": "S P19 CITY, S P569 YEAR, S P569 DATE",
    "be born <and raised/and brought up> in {CITY}": "S P19 CITY",
    "be born in {CITY} <and moved/but moved/and later moved> to {CITY2}": "S P19 CITY, S P551 CITY2",
    "be born to {WOMAN} and {MAN}": "S P25 WOMAN, S P22 MAN, WOMAN P40 S, MAN P40 S",
    "<be a native of/hail from/be originally from> {CITY}": "S P19 CITY",
    "<die/pass away/be killed> in {CITY}": "S P20 CITY",
    "<die/pass away> <in {YEAR}/on {DATE}>< in {CITY}/>": "S P570 YEAR, S P570 DATE, S P20 CITY",
    "<live/reside/settle/have a home> in {CITY}": "S P551 CITY",
    "<move to/be a resident of/retire to> {CITY}": "S P551 CITY",
    "<be a citizen of/become a citizen of/hold citizenship of> {COUNTRY}": "S P27 COUNTRY",
    "be a {NATIONALITY} {JOB}": "S P27 NATIONALITY",
    "<study at/attend/graduate from/enrol at/be educated at/be a graduate of/be a student at> {SCHOOL}": "S P69 SCHOOL",
    "<study/read> {FIELD} at {SCHOOL}": "S P69 SCHOOL",
    "<earn/receive/complete> <a degree/a doctorate/a PhD/an MBA> <from/at> {SCHOOL}": "S P69 SCHOOL",
    "<teach at/lecture at/be a professor at/be a researcher at> {SCHOOL}": "S P108 SCHOOL",
    "<work for/work at/join/be employed by/be hired by/be an employee of> {FIRM}": "S P108 FIRM",
    "<work as/be/become/serve as> a {JOB} <at/for/with> {FIRM}": "S P108 FIRM",
    "<join/rejoin/move to/sign on with> {FIRM}< in {YEAR}/ as a {JOB}//>": "S P108 FIRM",
    "<spend ten years at/build a career at/resign from/get a position at> {FIRM}": "S P108 FIRM",
    "<found/co-found/establish/set up/start/launch/be the founder of/be a co-founder of> {FIRM}": "FIRM P112 S",
    "<found/co-found/establish/create> {FIRM} in {YEAR}": "FIRM P112 S, FIRM P571 YEAR",
    "<found/co-found/start> {FIRM} with {PERSON}": "FIRM P112 S, FIRM P112 PERSON",
    "<found/establish/be the founder of/be a founder of> {FIRM}<, {FIRM2}/> and {FIRM3}": "FIRM P112 S, FIRM2 P112 S, FIRM3 P112 S",
    "<be/become/serve as/be named/be appointed> <the/> <CEO/chief executive/chief executive officer> of {FIRM}": "FIRM P169 S, S P108 FIRM",
    "be the <founder/co-founder> and <CEO/chief executive> of {FIRM}": "FIRM P169 S, FIRM P112 S, S P108 FIRM",
    "<chair/be the chairman of/be the chair of> {FIRM}": "FIRM P488 S",
    "<own/be the owner of> {FIRM}": "FIRM P127 S",
    "<marry/wed/be married to/be the spouse of> {PERSON}< in {YEAR}/ in {CITY}//>": "S P26 PERSON, PERSON P26 S",
    "be the {SIBLING} of {PERSON}": "S P3373 PERSON, PERSON P3373 S",
    "have a <brother/sister/twin>, {PERSON},": "S P3373 PERSON, PERSON P3373 S",
    "<have/raise> a <son/daughter/child><,/ named> {PERSON}": "S P40 PERSON",
    "have two children, {PERSON} and {PERSON2},": "S P40 PERSON, S P40 PERSON2, PERSON P3373 PERSON2, PERSON2 P3373 PERSON",
    "be the {CHILD} of {MAN}": "S P22 MAN, MAN P40 S",
    "be the {CHILD} of {WOMAN}": "S P25 WOMAN, WOMAN P40 S",
    "<join/belong to/be a member of/stand for/represent/be a candidate of> the {PARTY}": "S P102 PARTY",
    "<play for/sign for/sign with/captain/be a midfielder for/be transferred to> {TEAM}": "S P54 TEAM",
    "<write/be the author of> the <novel/book/memoir> {WORK}": "WORK P50 S, S P800 WORK",
    "direct the <film/movie> {WORK}": "WORK P57 S, S P800 WORK",
    "<star/appear/act> in the <film/series> {WORK}": "WORK P161 S",
}

PERSON_NON_FACTS = [
    "<visit/tour/photograph/describe/mention/praise/miss/avoid/recommend/love/paint/reach/flee towards> <{CITY}/{COUNTRY}>",
    "<fly/travel/drive/sail/send a letter/send aid/make a trip/be invited/lead a delegation> to <{CITY}/{COUNTRY}>",
    "<speak/perform/be arrested/be seen/give a speech/attend a conference/take a holiday/win a race/stop/meet reporters> in <{CITY}/{COUNTRY}>",
    "<write/talk/read/dream/ask/complain/make a film/write a story/be worried/joke> about <{CITY}/{COUNTRY}/{FIRM}/{PERSON}/{SCHOOL}/{TEAM}/the {PARTY}>",
    "<criticize/condemn/accuse/blame/thank/warn/investigate/mock/challenge/call on/defend/oppose/denounce/question/sue> <{FIRM}/{PERSON}/{COUNTRY}/the {PARTY}/{SCHOOL}>",
    "<order a phone from/buy shares in/boycott/testify against/be a customer of/apply to/use software from/negotiate with/be fined by> {FIRM}",
    "<buy/use/review/repair> a <car/camera/laptop/machine> <made by/sold by/from> {FIRM}",
    "<be refused by/be turned down by/apply to/visit/donate money to/protest at/drive by/debate at> {SCHOOL}",
    "<walk/cycle/drive/hurry/jog/wander/wait/park/stay> <past/by/near/outside/through/around/behind/next to> <{SCHOOL}/{FIRM}/{CITY}>",
    "<watch/support/play against/lose to/bet on/be a fan of/cheer for> {TEAM}",
    "<campaign against/vote against/run against/be attacked by/be an opponent of/be a critic of> the {PARTY}",
    "<meet/call/defeat/replace/hire/quote/arrest/help/admire/e-mail/photograph/interview/succeed/coach> {PERSON}",
    "<quarrel/dine/speak/compete/travel/disagree/collaborate/share an office/be friends> with {PERSON}",
    "be a <friend/rival/neighbour/student/colleague/critic/cousin> of {PERSON}",
    "<read/review/watch/dislike/buy> the <novel/book/film> {WORK}",
    "<retire/resign/win a prize/be injured/lose the election/give an interview/fall ill/return/be arrested> <in {YEAR}/on {DATE}/on {WEEKDAY}>",
    "<be/become/work as> a {JOB}",
]

FIRM_FACTS = {
    "<be headquartered/be based/have its headquarters/have its main office> in {CITY}": "S P159 CITY",
    "<move/relocate> its headquarters to {CITY}": "S P159 CITY",
    "be a <{INDUSTRY}/> <company/firm/start-up> <based/headquartered> in {CITY}": "S P159 CITY",
    "be a {CITY}-based {INDUSTRY} <company/firm/startup>": "S P159 CITY",
    "be <founded/established/formed/incorporated/created/launched> <in {YEAR}/on {DATE}>": "S P571 YEAR, S P571 DATE",
    "be <founded/established/started/co-founded> <in {YEAR}//> by {PERSON}< and {PERSON2}/>": "S P112 PERSON, S P112 PERSON2, S P571 YEAR",
    "be <founded/established> by {PERSON}<, {PERSON2} and {PERSON3}/> in {YEAR}": "S P112 PERSON, S P112 PERSON2, S P112 PERSON3, S P571 YEAR",
    "be <founded/formed> in {CITY} in {YEAR}": "S P740 CITY, S P571 YEAR",
    "be a <subsidiary/division/wholly owned subsidiary> of {FIRM}": "S P749 FIRM, FIRM P355 S, S P127 FIRM",
    "<own/have/operate/open/control> a subsidiary, {FIRM},< in {CITY}/>": "FIRM P749 S, S P355 FIRM, FIRM P127 S",
    "<own/be the parent company of/be the parent of> {FIRM}": "FIRM P749 S, S P355 FIRM, FIRM P127 S",
    "<acquire/buy/purchase/take over> {FIRM}< in {YEAR}/ for $90 million//>": "FIRM acquired_by S, FIRM P127 S, FIRM ?P749 S, S ?P355 FIRM",
    "be <acquired by/bought by/sold to/taken over by> {FIRM}< in {YEAR}//>": "S acquired_by FIRM, S P127 FIRM, S ?P749 FIRM, FIRM ?P355 S",
    "<appoint/name/hire> {PERSON} <as/as {ITS}> <CEO/chief executive>": "S P169 PERSON, PERSON P108 S",
    "be <led/run/headed> by <CEO/chief executive> {PERSON}": "S P169 PERSON, PERSON P108 S",
    "<hire/employ/recruit> {PERSON}< as a {JOB}/>": "PERSON P108 S",
    "<make/manufacture/produce> the {PRODUCT} <engine/phone/sensor/camera/drone/pump>": "PRODUCT P176 S, S ?P1056 PRODUCT, PRODUCT ?P178 S",
}

FIRM_NON_FACTS = [
    "<sell products/hold a conference/run advertisements/face protests/lose customers/sponsor a race/test a drone> in <{CITY}/{COUNTRY}>",
    "<export/deliver/send engineers/sell parts> to <{CITY}/{COUNTRY}/{FIRM}>",
    "<sue/supply/overtake/accuse/pay/copy/outsell/be sued by/compete with/partner with/sign a deal with/be a rival of> {FIRM}",
    "raise <money/$12 million/$300 million> <from/in a round led by/from investors including> <{FIRM}/{PERSON}>",
    "<be criticized by/be sued by/be praised by/be reviewed by/apologize to/sue/ban> {PERSON}",
    "<report a loss/cut prices/recall a product/be fined/release its results/win an award> <in {YEAR}/on {DATE}/on {WEEKDAY}>",
    "be a {INDUSTRY} <company/firm/startup>",
]

# Whole sentences, in which the subject is a slot like any other.
SENTENCE_FACTS = {
    "{PERSON} and {PERSON2} <founded/co-founded/are the founders of/were the co-founders of/established> {FIRM}.": "FIRM P112 PERSON, FIRM P112 PERSON2",
    "The founders of {FIRM} <are/were> {PERSON} and {PERSON2}.": "FIRM P112 PERSON, FIRM P112 PERSON2",
    "{PERSON} and {PERSON2} <married/were married/got married> in <{YEAR}/{CITY}>.": "PERSON P26 PERSON2, PERSON2 P26 PERSON",
    "{PERSON} and {PERSON2} <live in/reside in/moved to> {CITY}.": "PERSON P551 CITY, PERSON2 P551 CITY",
    "{PERSON} and {PERSON2} <met/spoke/competed/argued/were arrested> in <{CITY}/{YEAR}>.": "",
    "{FIRM} <CEO/chief executive/boss and CEO> {PERSON} <spoke/resigned/met {PERSON2}/visited {CITY}> on {WEEKDAY}.": "FIRM P169 PERSON, PERSON P108 FIRM",
    "{FIRM} <spokesman/spokeswoman/analyst/reporter/engineer> {PERSON} <declined to comment/criticized {FIRM2}>.": "PERSON P108 FIRM",
    "{FIRM} founder {PERSON} <spoke/retired/sued {FIRM2}> on {WEEKDAY}.": "FIRM P112 PERSON",
    "{FIRM} <has grown/is profitable/makes tools>. {PERSON}<, who used to work at {FIRM2},/, formerly of {FIRM2},//> is {ITS} <CEO/chief executive>.": "FIRM P169 PERSON, PERSON P108 FIRM, PERSON P108 FIRM2",
    "{PARTY} <leader/politician/candidate/MP> {PERSON} <spoke in {CITY}/criticized the {PARTY2}/debated {PERSON2}>.": "PERSON P102 PARTY, PARTY ?P488 PERSON",
    "{PERSON} told <{FIRM}/reporters in {CITY}/{PERSON2}> on {WEEKDAY} that <{COUNTRY}/{FIRM2}/the {PARTY}> <had failed/was wrong/should act>.": "",
    "On {WEEKDAY}, <officials in {COUNTRY}/police in {CITY}/{FIRM}> <detained/questioned/named/thanked> {PERSON}.": "",
    "{COUNTRY} <imposed sanctions on/signed a treaty with/beat/accused/trades with> {COUNTRY2}.": "",
    "The <flight/train/road/race> from {CITY} to {CITY2} <was delayed/opened in {YEAR}/is long>.": "",
    "<Former //>{NATIONALITY} <president/prime minister/foreign minister/senator/ambassador/actor/athlete> {PERSON} <spoke to/thanked/met/criticized> <{PERSON2}/{FIRM}/{COUNTRY}>.": "PERSON P27 NATIONALITY, NATIONALITY ?P6 PERSON, NATIONALITY ?P35 PERSON",
    "<Professor/Dr/Economist/Researcher> {PERSON} <of/at/from> {SCHOOL} <said the study was flawed/disagreed with {PERSON2}/led the work>.": "PERSON P108 SCHOOL",
    "{PERSON}, <a spokesman/a spokeswoman/an analyst/a director/a lawyer> <for/at/of> {FIRM}, <said so/declined to comment/blamed {FIRM2}>.": "PERSON P108 FIRM",
    "{PERSON}, <the/its/the former/the new> <CEO/chief executive> of {FIRM}, <said so/stepped down/met {PERSON2}>.": "FIRM P169 PERSON, PERSON P108 FIRM",
    "{FIRM} <sells software/employs 90 people/was sued by {FIRM2}> and <runs/has/controls/set up> <a subsidiary/a unit/a division>, {FIRM3}<, in {CITY}/>.": "FIRM3 P749 FIRM, FIRM P355 FIRM3, FIRM3 P127 FIRM",
    "{FIRM} was <started/founded> by {PERSON} and {PERSON2}. {PERSON}<, a {JOB},/, who lives abroad,//> <serves as/became/is now/remains> {ITS} <CEO/chief executive>.": "FIRM P112 PERSON, FIRM P112 PERSON2, FIRM P169 PERSON, PERSON P108 FIRM",
    "{FIRM} <has grown/lost money/was sued by {FIRM2}>. {ITS} <CEO/chief executive><,//> {PERSON} <said so/resigned/met {PERSON2}>.": "FIRM P169 PERSON, PERSON P108 FIRM",
    "{PERSON} is the <child/heir/pupil> of {PERSON2}, who was born <in {YEAR}/in {CITY}/on {DATE}>.": "PERSON2 P569 YEAR, PERSON2 P569 DATE, PERSON2 P19 CITY, PERSON2 ?P40 PERSON, PERSON ?P22 PERSON2, PERSON ?P25 PERSON2",
    "{PERSON} <met/hired/wrote about> {PERSON2}, who <died in {YEAR}/studied at {SCHOOL}/lives in {CITY}/works for {FIRM}>.": "PERSON2 P570 YEAR, PERSON2 P69 SCHOOL, PERSON2 P551 CITY, PERSON2 P108 FIRM",
    "<Guests included/The speakers were/Among those present were> {PERSON}, {PERSON2}< and/, and> {PERSON3}.": "",
    "<Flights to/Storms hit/Offices opened in/The tour visits> {CITY}, {CITY2} and <{CITY3}/{COUNTRY}>.": "",
    "{CITY} is <far from/larger than/not in/colder than> <{CITY2}/{COUNTRY}>.": "",
}

RELATIVES = {
    "<brother/older brother/twin brother>": ("MAN", "S P3373 R, R P3373 S"),
    "<sister/younger sister>": ("WOMAN", "S P3373 R, R P3373 S"),
    "husband": ("MAN", "S P26 R, R P26 S"),
    "wife": ("WOMAN", "S P26 R, R P26 S"),
    "father": ("MAN", "S P22 R, R P40 S"),
    "mother": ("WOMAN", "S P25 R, R P40 S"),
    "son": ("MAN", "S P40 R, R ?P22 S, R ?P25 S"),
    "daughter": ("WOMAN", "S P40 R, R ?P22 S, R ?P25 S"),
    "<friend/rival/lawyer/teacher/assistant/successor/neighbour/opponent>": ("PERSON", ""),
}

# Each frame makes the verb phrase not asserted. `{PAST}`, `{BASE}` and `{PARTICIPLE}` are its forms.
UNASSERTED_FRAMES = [
    "{S} {NEGATED}",
    "{S} {NEGATED}",
    "{S} {NEGATED}",
    "{S} <has never/had not/has not/had never> {PARTICIPLE}",
    "{S} <may/might/could/would/will probably/should> {BASE}",
    "{S} <may/might/could> have {PARTICIPLE}",
    "{S} <wants/plans/refused/failed/tried/declined/intends/is unlikely/pretended/was asked/is expected/offered> to {BASE}",
    "{S} <almost/nearly> {PAST}",
    "<It is false that/It is not true that/It is unclear whether/It is doubtful that/Nobody has shown that/We do not know if> {S} {PAST}",
    "<Officials denied that/A report wrongly claimed that/Some doubt that/Reporters asked whether/It was falsely reported that> {S} {PAST}",
    "<Rumours/Claims/Reports> that {S} {PAST} <are false/were denied/proved wrong/are unfounded>",
    "If {S} had {PARTICIPLE}, <things would be different/we would know/it would have been news>",
]

WORD_LISTS = {
    "JOB": "<chemist/painter/lawyer/journalist/surgeon/teacher/designer/manager/programmer/banker/novelist/consultant/physicist>",
    "FIELD": "<law/physics/history/medicine/economics/music/engineering>",
    "INDUSTRY": "<software/mining/retail/biotechnology/logistics/media/clothing/solar>",
}
OPENERS = "<Later,/However,/In the end,/According to the report,/After the war,/Some years later,/In {YEAR9},/Meanwhile,/As a result,>"
CLOSERS = "<for a while/last year/, according to friends/, the records show/after a long delay/that summer/as well>"

PAST_FORMS = dict(
    form.split(":")
    for form in """be:was have:had become:became hold:held study:studied read:read teach:taught spend:spent build:built
    get:got set:set marry:married wed:wed stand:stood write:wrote star:starred enrol:enrolled fly:flew drive:drove send:sent
    make:made lead:led speak:spoke give:gave take:took win:won stop:stopped meet:met buy:bought testify:testified apply:applied
    lose:lost bet:bet run:ran fall:fell sell:sold supply:supplied overtake:overtook pay:paid copy:copied outsell:outsold cut:cut
    ban:banned flee:fled control:controlled""".split()
)
PARTICIPLES = dict(
    form.split(":")
    for form in """be:been become:become write:written fly:flown drive:driven speak:spoken give:given take:taken run:run
    fall:fallen overtake:overtaken""".split()
)
