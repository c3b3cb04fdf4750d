"""What each of EMOTIC's categories looks like, in words that a text tower can embed."""

PROMPTS = ("a photo of a person who is {}.", "someone {}.", "{}")

LOOKS = {
    "Affection": ("feeling affection", "loving and tender", "hugging a loved one"),
    "Anger": ("angry", "furious", "shouting in rage"),
    "Annoyance": ("annoyed", "irritated and impatient", "frustrated"),
    "Anticipation": ("feeling anticipation", "getting ready for what comes next", "waiting eagerly"),
    "Aversion": ("feeling aversion", "disgusted", "recoiling with dislike"),
    "Confidence": ("confident", "proud and sure of success", "determined"),
    "Disapproval": ("disapproving", "frowning with contempt", "hostile"),
    "Disconnection": ("feeling disconnected", "bored and distracted", "absent-minded, looking away"),
    "Disquietment": ("uneasy", "nervous and worried", "tense and anxious"),
    "Doubt/Confusion": ("confused", "doubtful", "puzzled, thinking hard"),
    "Embarrassment": ("embarrassed", "ashamed", "shy and awkward"),
    "Engagement": ("engaged", "concentrating on an activity", "absorbed and attentive"),
    "Esteem": ("feeling esteem", "full of respect and admiration", "grateful and honoured"),
    "Excitement": ("excited", "thrilled and energetic", "enthusiastic"),
    "Fatigue": ("tired", "exhausted", "sleepy"),
    "Fear": ("afraid", "scared of a danger", "terrified"),
    "Happiness": ("happy", "smiling with joy", "laughing and having fun"),
    "Pain": ("in pain", "hurt and injured", "wincing"),
    "Peace": ("at peace", "calm and relaxed", "serene and content"),
    "Pleasure": ("feeling pleasure", "enjoying the moment", "delighted"),
    "Sadness": ("sad", "unhappy and disappointed", "crying"),
    "Sensitivity": ("sensitive", "fragile and vulnerable", "emotionally wounded"),
    "Suffering": ("suffering", "in distress", "in anguish"),
    "Surprise": ("surprised", "astonished", "wide-eyed at something unexpected"),
    "Sympathy": ("feeling sympathy", "compassionate and caring", "comforting someone"),
    "Yearning": ("yearning", "longing for something", "wistful"),
}
