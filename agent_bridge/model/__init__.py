"""The opponent model: tracks, features, encoders, graphs, online learning and the model file."""

from agent_bridge.model.files import load_model, save_model
from agent_bridge.model.opponent import OpponentModel
from agent_bridge.model.prediction import Prediction
from agent_bridge.model.queries import make_queries
from agent_bridge.model.session import Session

__all__ = ["OpponentModel", "Prediction", "Session", "load_model", "make_queries", "save_model"]
